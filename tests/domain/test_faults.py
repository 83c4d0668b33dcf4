"""The fault classifier, on the texts that services really send."""

import pytest

from flower_ls.domain.faults import back_off_s, classify


@pytest.mark.parametrize(
    ("status", "text", "kind"),
    [
        (
            429,
            "exceed the rate limit of 40,000 input tokens per minute. Please reduce the prompt length",
            "rate_limit",
        ),
        (429, "Rate limit of 3 RPM reached; see your billing page", "rate_limit"),
        (429, "Quota exceeded for requests per minute", "rate_limit"),
        (400, "Please check your plan and billing details.", "quota"),
        (400, "invalid value in tool_result for src/billing/invoice.py", "fatal"),
        (400, "invalid value near billing_address in billing.py", "fatal"),
        (529, "Overloaded", "transient"),
        (502, "<html>Bad gateway</html>", "transient"),
        (None, "Connection error: ECONNRESET", "transient"),
        (None, "Request timed out", "transient"),
        (None, "Connection refused (ECONNREFUSED)", "offline"),
        (None, "getaddrinfo ENOTFOUND gateway.example", "offline"),
        (None, "Unable to connect: self-signed certificate", "fatal"),
        (400, "Your credit balance is too low", "quota"),
        (429, "Insufficient balance or no resource package", "quota"),
        (429, "余额不足或无可用资源包", "quota"),
        (429, "You exceeded your current quota", "quota"),
        (403, "You've reached your usage limit for this billing cycle", "quota"),
        (402, "Payment required", "quota"),
        (401, "Connection refused: check your billing", "auth"),
        (403, "The token has expired", "auth"),
        (404, "model: claude-nonesuch", "model"),
        (400, "Invalid model name passed in", "model"),
        (400, "prompt is too long: 210000 tokens > 200000 maximum", "overflow"),
        (500, '{"error": "{\\"message\\": \\"prompt is too long: 9 tokens > 8 maximum\\"}"}', "overflow"),
        (413, "Request size exceeds model context window", "overflow"),
        (400, "Invalid signature in thinking block", "fatal"),
        (None, "No conversation found with session ID: x", "transcript"),
        (400, "context_management: Extra inputs are not permitted", "fatal"),
    ],
)
def test_classify(status, text, kind):
    assert classify(status, text).kind == kind


def test_the_back_off_doubles_to_half_a_minute():
    assert [back_off_s(failures, 0.5) for failures in (1, 2, 3, 4, 5, 5000)] == [2, 4, 8, 16, 30, 30]
    assert (back_off_s(1, 0), back_off_s(1, 1)) == (1.5, 2.5)
