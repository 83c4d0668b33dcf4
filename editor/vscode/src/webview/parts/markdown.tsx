/** Draws Markdown from its tokens, so that a model's text is never parsed as HTML. */

import MarkdownIt, { type Token } from "markdown-it";
import { type ComponentChild, h } from "preact";
import { useMemo } from "preact/hooks";
import { Spelled } from "./terminal";

const parser = new MarkdownIt({ html: false }).disable("image");
parser.validateLink = (url) => /^https?:\/\//i.test(url);

export function Markdown({ text }: { text: string }) {
  return useMemo(() => <div class="markdown">{draw(parser.parse(text, {}).values())}</div>, [text]);
}

/** Consumes tokens up to the one that closes the element being drawn. */
function draw(tokens: Iterator<Token>): ComponentChild[] {
  const children: ComponentChild[] = [];
  for (let next = tokens.next(); !next.done && next.value.nesting >= 0; next = tokens.next()) {
    children.push(next.value.nesting > 0 ? element(next.value, draw(tokens)) : leaf(next.value));
  }
  return children;
}

function element(token: Token, children: ComponentChild[]): ComponentChild {
  if (token.hidden) return children;
  switch (token.type) {
    case "link_open": {
      const href = String(token.attrGet("href"));
      return (
        <a href={href} title={href}>
          {children}
        </a>
      );
    }
    case "ordered_list_open":
      return <ol start={Number(token.attrGet("start") ?? 1)}>{children}</ol>;
    case "heading_open":
      // The panel's own headings rank above any in a text.
      return <h3>{children}</h3>;
    default:
      return h(token.tag, null, children);
  }
}

function line(text: string): ComponentChild {
  return <Spelled text={text} />;
}

function changedLine(text: string): ComponentChild {
  if (/^\+(?!\+\+ )/.test(text)) return <ins>{line(text)}</ins>;
  return /^-(?!-- )/.test(text) ? <del>{line(text)}</del> : line(text);
}

function leaf(token: Token): ComponentChild {
  switch (token.type) {
    case "inline":
      return draw((token.children ?? []).values());
    case "code_inline":
      return <code>{token.content}</code>;
    case "fence":
    case "code_block":
      return (
        <pre class="terminal">
          {token.content
            .trimEnd()
            .split(/^/m)
            .map(token.info === "diff" ? changedLine : line)}
        </pre>
      );
    case "softbreak":
    case "hardbreak":
      return <br />;
    case "hr":
      return <hr />;
    default:
      return token.content;
  }
}
