"""The forms in which each language certainly declares a local variable.

A pattern fits a statement that is spelt with a space after each token, and `@@` for the name.
A form that is missing here only means that such a variable cannot be renamed.
"""

import re
from dataclasses import dataclass, replace


@dataclass(frozen=True, kw_only=True)
class LocalForms:
    """How a language declares locals, and how far they reach."""

    declaration: re.Pattern[str]
    parameter: re.Pattern[str]
    """Is found in a function's header, from the opening bracket on."""
    span_the_function: bool = False
    """A variable belongs to its function, not to the block that declares it."""
    has_bare_heads: bool = False
    """`for a; b; c {` has no brackets."""
    calls_variables: bool = True
    """`name(` calls the variable, not a method of that name."""
    arrow_is_lambda: bool = False
    selects_by_variable: bool = False
    """`$this->$name` reads the variable."""
    has_macros: bool = False
    block_parameter: re.Pattern[str] | None = None
    """Declares a variable for the block that the statement opens, or starts."""
    outlives_its_block: bool = False
    """A variable may, so two declarations may be of one."""
    doubt: str | None = None
    """Found in a function, it shows that the variable may be reached by its name. `NAME` stands
    for the name without a `$`."""


_WORD = r"[A-Za-z_$][\w$]* "
_OTHERS = rf"(?:{_WORD}, )*"
_NO_TYPE = r"(?:return|else|goto|case|do|delete|throw|new|yield|assert|sizeof|co_\w+|using) "
_NOT_A_TAG = r"(?<!\bstruct )(?<!\bunion )(?<!\benum )(?<!\bclass )"
_MORE = rf"(?:(?:(?:::|[.|*]) )?{_WORD}|\[ \] )*"
_TYPE = rf"(?!{_NO_TYPE}){_WORD}{_MORE}(?:< [\w\s,.:*?<>\[\]]*> {_MORE})?"
_DECLARATORS = rf"(?:(?:\* )*{_WORD}(?:\[ \w+ \] )?(?:= [^,()]+ )?, )*"

_TYPED = LocalForms(
    declaration=re.compile(
        rf"(?:(?:for|catch|try) \( )?{_TYPE}{_DECLARATORS}(?:[*&] )*{_NOT_A_TAG}@@ [=;,:)\[]"
    ),
    parameter=re.compile(rf"(?:[\w*&>\]]|\.\.\.) {_NOT_A_TAG}(?<![(,] const )@@ [,)\[=]"),
)
_NAME_FIRST = re.compile(r"[(,] (?:(?:\*|\*\*|\.\.\.|mut) )?@@ [,):=?]")
_SCRIPT = LocalForms(
    declaration=re.compile(rf"(?:for \( )?(?:let|const|var) (?:\[ {_OTHERS})?@@ |catch \( @@ [):]"),
    parameter=_NAME_FIRST,
)

BY_LANGUAGE = {
    "c": replace(_TYPED, has_macros=True),
    "java": replace(_TYPED, calls_variables=False, arrow_is_lambda=True),
    "javascript": _SCRIPT,
    "typescript": _SCRIPT,
    "tsx": _SCRIPT,
    "python": LocalForms(
        declaration=re.compile(
            rf"{_OTHERS}@@ (?:, {_WORD})*= |@@ : {_WORD}"
            rf"|(?:async )?for {_OTHERS}@@ (?:, {_WORD})*in "
            r"|(?:async )?(?:with|except) .* as @@ [:,]"
        ),
        parameter=_NAME_FIRST,
        span_the_function=True,
    ),
    "go": LocalForms(
        declaration=re.compile(
            rf"(?:(?:else )?(?:if|for|switch) )?{_OTHERS}@@ (?:, {_WORD})*:= |var {_OTHERS}@@ "
        ),
        parameter=re.compile(r"[(,] @@ [^).]"),
        has_bare_heads=True,
    ),
    "rust": LocalForms(
        declaration=re.compile(
            rf"(?:(?:(?:else )?if |while )?let|for) (?:(?:{_WORD})?\( {_OTHERS})?(?:mut )?"
            r"@@ (?:[=:;,)]|in )"
        ),
        parameter=_NAME_FIRST,
        has_bare_heads=True,
    ),
    "php": LocalForms(
        declaration=re.compile(
            rf"(?:for \( )?@@ = |(?:list \(|\[) {_OTHERS}@@ (?:, {_WORD})*[)\]] = "
            rf"|foreach \( .* as (?:{_WORD}=> )?(?:& )?@@ (?:\)|=>)|catch \( .* @@ \)"
        ),
        parameter=re.compile(r"@@ [,)=]"),
        span_the_function=True,
        selects_by_variable=True,
        doubt=r"(?i) (?:\$|(?:include|require)(?:_once)?|(?:mb_)?parse_str|compact|extract|eval"
        r"|get_defined_vars|(?<!:: )class) "
        r"|:: \$NAME |\$\{NAME\b|\$(?=NAME )(?:http_response_header|php_errormsg|this) "
        r"| (?:function|fn) (?:& )?\( (?:(?! use | => )[^{;])*\$NAME ",
    ),
    "ruby": LocalForms(
        declaration=re.compile(rf"{_OTHERS}@@ (?:, {_WORD})*= |rescue .*=> @@ \{{"),
        parameter=re.compile(r"[(,] (?:(?:\*|\*\*|&) )?@@ [,)=]"),
        calls_variables=False,
        arrow_is_lambda=True,
        block_parameter=re.compile(rf"(?:.* do )?\| {_OTHERS}@@ (?:, {_WORD})*\| "),
        outlives_its_block=True,
        doubt=r"\{ (?s:.*)(?<!\. )\b(?:def|class|module) |\b(?:local_variables|\w+_eval) "
        r"| NAME: [,)}{\n]|\A[^{]* NAME: |\(\?[<']NAME\b",
    ),
}
