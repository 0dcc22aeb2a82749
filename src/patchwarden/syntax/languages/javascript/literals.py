"""The text in JavaScript that is no code: comments, patterns, templates and JSX."""

from typing import Final

from mypy_extensions import i64

from patchwarden.syntax.languages.javascript.brackets import (
    BLOCK,
    CHILDREN,
    CLOSING_TAG,
    IN_JSX,
    TAG,
    TEMPLATE,
    Bracket,
)
from patchwarden.syntax.languages.scanning.scanner import ActingComments, Scanner
from patchwarden.syntax.tokens.lexicon import Lexicon, Unreadable, starts_word, word_end

_ACTING: Final = ActingComments(
    r"///\s*<|/[/*]+\s*(?:[@#](?:ts-|__| ?source|(?:if|ifdef|ifndef|else|elif|endif)\b)"
    r"|webpack[A-Z]\w+:)",
    {
        "@": r"@(?:jsx|(?:vite-ignore|ngInject|(?:jest|vitest)-environment|swagger|openapi"
        r"|nocollapse|define|(?:min|max)(?:imum|Length|Items)|pattern|TJS-\w+)\b)",
        "\xe2": r"\xe2\x80[\xa8\xa9]",  # these end a line
    },
)


class LiteralScanner(Scanner):
    def __init__(self, lexicon: Lexicon, source: str) -> None:
        super().__init__(lexicon, source)
        self.bracket = Bracket(None, BLOCK, False)
        self.is_value = False
        """Whether an expression may end with the latest token."""

    def comment(self, start: i64, end: i64) -> None:
        text = self.source[start:end]
        if _ACTING.has(text):
            self.comments.append((start, text))

    def leave(self) -> Bracket:
        """Closes the innermost bracket, and gives it."""
        bracket = self.bracket
        if bracket.outer is None:
            raise Unreadable
        self.bracket, self.is_value = bracket.outer, bracket.is_value
        return bracket

    def pattern(self, start: i64) -> None:
        at, in_class = start + 1, False
        while (code := self.char(at)) != ord("/") or in_class:
            if code == ord("\\"):
                at += 1
            elif code == ord("[") or code == ord("]"):
                in_class = code == ord("[")
            if at >= self.size or self.char(at) == ord("\n"):
                raise Unreadable
            at += 1
        self.take(start, word_end(self.source, at + 1))
        self.is_value = True

    def template(self, start: i64, count: i64, at: i64) -> None:
        """Reads on from `at`. A template is one literal, so its code is dropped at its end."""
        while (code := self.char(at)) != ord("`"):
            if at >= self.size:
                raise Unreadable
            if code == ord("$") and self.char(at + 1) == ord("{"):
                self.bracket = Bracket(self.bracket, TEMPLATE, True)
                self.bracket.start, self.bracket.count = start, count
                self.last, self.done, self.is_value = "(", at + 2, False
                return
            at += 2 if code == ord("\\") else 1
        self.cut_back(count)
        if self.bracket.in_template:
            self.last, self.done = "`", at + 1
        else:
            self.take_lines(start, at + 1)
        self.is_value = True

    def open_tag(self, at: i64) -> None:
        self.bracket = Bracket(self.bracket, TAG, True)
        self.take(at, at + 1)

    def in_tag(self, at: i64) -> None:
        """Takes one token of a JSX tag."""
        code, bracket = self.char(at), self.bracket
        end = at + 1
        if starts_word(code):
            while self.char(end := word_end(self.source, end)) == ord("-"):
                end += 1
        elif code == ord('"') or code == ord("'"):
            end = self.source.find(self.source[at], end) + 1
        elif code == ord("{"):
            self._open_code()
        elif code == ord("<"):  # type arguments
            bracket.angles += 1
        elif bracket.angles > 0:
            bracket.angles -= 1 if code == ord(">") else 0
        elif code == ord(">") and bracket.kind == TAG:
            bracket.kind = CHILDREN
        elif code == ord(">") or (code == ord("/") and self.char(end) == ord(">")):
            end += 1 if code == ord("/") else 0
            self.leave()
        elif self.source[at] not in "=.:":
            raise Unreadable
        if end == 0:
            raise Unreadable
        self.take_lines(at, end)

    def in_children(self) -> None:
        """Takes the text up to the next tag or brace, and that. JSX drops blank lines."""
        start = at = self.done
        while (code := self.char(at)) != ord("<") and code != ord("{"):
            if at >= self.size or code == ord(">") or code == ord("}"):
                raise Unreadable
            at += 1
        text = self.source[start:at]
        if text.strip(" \t\n") or (text and "\n" not in text):
            self.add_lines(start, "\0" + text if text in "()[];:" else text)
        if code == ord("{"):
            self._open_code()
            self.take(at, at + 1)
        elif self.char(at + 1) == ord("/"):
            self.bracket.kind = CLOSING_TAG
            self.take(at, at + 2)
        else:
            self.open_tag(at)

    def _open_code(self) -> None:
        self.bracket, self.is_value = Bracket(self.bracket, IN_JSX, False), False
