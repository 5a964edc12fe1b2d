"""What each grammar calls its definitions, in the node kinds of ast-grep's parsers."""

from dataclasses import dataclass, replace
from posixpath import splitext

from bethink_support.wheels import has_parser


def _kinds(text: str) -> frozenset[str]:
    return frozenset(text.split())


@dataclass(frozen=True, kw_only=True)
class Language:
    parser: str
    functions: frozenset[str]
    types: frozenset[str]
    # Variables and fields. Those inside a function are no symbols.
    values: frozenset[str]
    # Functions without a name.
    closures: frozenset[str] = frozenset()
    # These lend their name to what they hold, and are no symbol themselves.
    scopes: frozenset[str] = frozenset()
    # Parents and earlier siblings that belong to a definition, such as its decorators.
    wrappers: frozenset[str] = frozenset()
    prefixes: frozenset[str] = frozenset()
    optional_semicolons: bool = False


_PYTHON = Language(
    parser="python",
    functions=_kinds("function_definition"),
    types=_kinds("class_definition"),
    values=_kinds("assignment augmented_assignment type_alias_statement"),
    wrappers=_kinds("decorated_definition assignment"),
    optional_semicolons=True,
)

_JAVASCRIPT = Language(
    parser="javascript",
    functions=_kinds("function_declaration generator_function_declaration method_definition"),
    types=_kinds("class_declaration"),
    values=_kinds("variable_declarator assignment_expression field_definition pair"),
    closures=_kinds("arrow_function function_expression generator_function"),
    wrappers=_kinds(
        "export_statement lexical_declaration variable_declaration ambient_declaration"
    ),
    prefixes=_kinds("decorator"),
    optional_semicolons=True,
)

_TYPESCRIPT = replace(
    _JAVASCRIPT,
    parser="typescript",
    functions=_JAVASCRIPT.functions
    | _kinds("function_signature method_signature abstract_method_signature"),
    types=_kinds(
        "class_declaration abstract_class_declaration interface_declaration enum_declaration"
        " type_alias_declaration"
    ),
    values=_kinds(
        "variable_declarator assignment_expression public_field_definition pair"
        " property_signature enum_assignment"
    ),
    scopes=_kinds("internal_module"),
)

_GO = Language(
    parser="go",
    functions=_kinds("function_declaration method_declaration method_elem"),
    types=_kinds("type_spec type_alias"),
    values=_kinds("const_spec var_spec field_declaration"),
    closures=_kinds("func_literal"),
    optional_semicolons=True,
)

_RUST = Language(
    parser="rust",
    functions=_kinds("function_item function_signature_item macro_definition"),
    types=_kinds("struct_item enum_item union_item trait_item type_item"),
    values=_kinds("const_item static_item field_declaration enum_variant"),
    scopes=_kinds("impl_item mod_item"),
    prefixes=_kinds("attribute_item"),
)

_JAVA = Language(
    parser="java",
    functions=_kinds("method_declaration constructor_declaration compact_constructor_declaration"),
    types=_kinds(
        "class_declaration interface_declaration enum_declaration record_declaration"
        " annotation_type_declaration"
    ),
    values=_kinds("variable_declarator enum_constant"),
    closures=_kinds("lambda_expression static_initializer"),
    wrappers=_kinds("field_declaration constant_declaration"),
)

_C = Language(
    parser="c",
    functions=_kinds("function_definition preproc_function_def"),
    types=_kinds("struct_specifier union_specifier enum_specifier type_definition"),
    values=_kinds("declaration field_declaration enumerator preproc_def"),
)

_CPP = replace(
    _C,
    parser="cpp",
    types=_C.types | _kinds("class_specifier alias_declaration"),
    closures=_kinds("lambda_expression"),
    scopes=_kinds("namespace_definition"),
    wrappers=_kinds("template_declaration"),
)

_BY_SUFFIX = {
    suffix: language
    for suffixes, language in [
        (".py .pyi .pyw", _PYTHON),
        (".js .mjs .cjs .jsx", _JAVASCRIPT),
        (".ts .mts .cts", _TYPESCRIPT),
        (".tsx", replace(_TYPESCRIPT, parser="tsx")),
        (".go", _GO),
        (".rs", _RUST),
        (".java", _JAVA),
        (".c", _C),
        (".h .cc .cpp .cxx .hh .hpp .hxx", _CPP),
    ]
    for suffix in suffixes.split()
}

SUFFIXES = tuple(_BY_SUFFIX)


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(splitext(path)[1].lower()) if has_parser() else None


def suffixes_like(path: str) -> tuple[str, ...]:
    """Those of the files that its code could move to."""
    own = splitext(path)[1]
    language = _BY_SUFFIX.get(own.lower())
    return (own, *(suffix for suffix, other in _BY_SUFFIX.items() if other is language))
