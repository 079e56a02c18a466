const enum Char {
  Space = 0x20,
  Quote = 0x22,
  Comma = 0x2c,
  OpenBracket = 0x5b,
  Backslash = 0x5c,
  CloseBracket = 0x5d,
  OpenBrace = 0x7b,
  CloseBrace = 0x7d,
}

/** Finds where one JSON value ends, in text that comes in pieces. It does not check the value. */
export class ValueScanner {
  #depth = 0;
  #inString = false;
  #escaped = false;

  /** The index after the value's end, or -1 if it goes on in the next piece. */
  scan(text: string, from: number): number {
    let depth = this.#depth;
    let inString = this.#inString;
    let end = -1;
    let at = this.#escaped ? from + 1 : from;
    for (; at < text.length && end < 0; at++) {
      const char = text.charCodeAt(at);
      if (inString) {
        if (char === Char.Backslash) at++;
        else if (char === Char.Quote) {
          inString = false;
          if (depth === 0) end = at + 1;
        }
      } else if (char === Char.Quote) inString = true;
      else if (char === Char.OpenBrace || char === Char.OpenBracket) depth++;
      else if (char === Char.CloseBrace || char === Char.CloseBracket) {
        if (depth === 0) end = at;
        else if (--depth === 0) end = at + 1;
      } else if (depth === 0 && (char === Char.Comma || char <= Char.Space)) end = at;
    }
    this.#depth = depth;
    this.#inString = inString;
    this.#escaped = at > text.length;
    return end;
  }
}
