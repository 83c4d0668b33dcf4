"""Findings as JUnit XML, which CI services show as test results."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from flower_ls.cli.report.findings import Findings
from flower_ls.cli.terminal.text import harmless
from flower_ls.cli.views.checks import remarks
from flower_ls.cli.views.figures import words
from flower_ls.domain.text import one_line
from flower_ls.domain.verdict import CheckResult

# XML forbids these besides the control characters, even as references.
_NONCHARACTERS = re.compile(r"[\ufffe\uffff]")
_MESSAGE = 300


def junit(findings: Findings) -> bytes:
    suite = Element("testsuite", name="flower-ls", errors="0")
    for check in findings.checks:
        _add_check(suite, check)
    # A reader of JUnit takes skipped cases, or none at all, for a pass.
    if findings.problem:
        _explain(_case(suite, "The run as a whole", 0), "failure", findings.problem)
    for name, path in {"tests": "testcase", "failures": "*/failure", "skipped": "*/skipped"}.items():
        suite.set(name, str(len(suite.findall(path))))
    suite.set("time", f"{sum(check.duration_s or 0 for check in findings.checks):.3f}")
    root = Element("testsuites")
    root.append(suite)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'.encode()


def _add_check(suite: Element, check: CheckResult) -> None:
    case = _case(suite, f"{check.id} {check.text}", check.duration_s or 0)
    if check.state != "achieved":
        tag = "failure" if check.state == "not_achieved" else "skipped"
        _explain(case, tag, check.reason or words(check.state))
    if check.output is not None:
        notes = [f"({remark})" for remark in remarks(check)]
        before = [f"Before an appeal: $ {check.original.run}"] if check.original else []
        command = [f"$ {check.run}"] if check.run else []
        SubElement(case, "system-out").text = _legal("\n".join([*notes, *before, *command, check.output]))


def _case(suite: Element, name: str, seconds: float) -> Element:
    return SubElement(suite, "testcase", classname="goal", name=_legal(name), time=f"{seconds:.3f}")


def _explain(case: Element, tag: str, why: str) -> None:
    SubElement(case, tag, message=one_line(_legal(why), _MESSAGE)).text = _legal(why)


def _legal(text: str) -> str:
    return _NONCHARACTERS.sub("", harmless(text))
