"""Take away C++'s templates, namespaces, and classes that are only namespaces."""

from collections.abc import Iterator

from interestingness.source.c.names import Symbol, SymbolKind
from interestingness.source.c.program import Program
from interestingness.source.c.syntax import RECORDS, Node
from reducer.passes.c.editing.draft import Pieces, Plan, deletion


def specialise_templates(program: Program) -> Iterator[Plan]:
    """A template becomes its first instance."""
    for symbol, declared in program.declared(SymbolKind.FUNCTION, SymbolKind.TAG, SymbolKind.TYPEDEF):
        unit = declared.holder.parent if symbol.kind is SymbolKind.TAG else declared.holder
        template = unit.parent
        parameters = template.child("parameters")
        if template.type != "template_declaration" or not parameters:
            continue
        instances = [use.parent for use in symbol.uses if use.parent.type.startswith("template_")]
        given = instances[0].child("arguments") if instances else None
        plan: dict[Node, Pieces] = {template: (unit,), **{node: (node.children[0],) for node in instances}}
        for index, parameter in enumerate(parameters.children):
            value = given.children[index] if given and index < len(given.children) else "int"
            for name in program.names_in(parameter)[-1:]:
                plan |= dict.fromkeys(program.symbol[name].uses, (value,))
        yield plan


def dissolve_scopes(program: Program) -> Iterator[Plan]:
    """The members of a namespace, or of a class that is only named before `::`, move out of it."""
    for scope in (
        program.nodes("namespace_definition", "linkage_specification", *RECORDS) if program.is_cxx else ()
    ):
        name, body = scope.child("name"), scope.child("body")
        unit = scope.parent if scope.type in RECORDS else scope
        if (
            not body
            or not body.type.endswith("declaration_list")
            or unit.parent.type == "template_declaration"
        ):
            continue
        qualified = _qualified(program.symbol[name], name) if name in program.symbol else []
        if qualified is not None and not unit.all("declarator"):
            members = [node for node in body.children if node.type != "access_specifier"]
            pieces = tuple(piece for node in members for piece in (node, "\n"))
            yield (
                {unit: pieces, **{node: (node.children[-1],) for node in qualified}}
                if pieces
                else deletion(unit)
            )


def _qualified(symbol: Symbol, name: Node) -> list[Node] | None:
    uses = [use for use in symbol.uses if use is not name]
    return [use.parent for use in uses] if all(use.field == "scope" for use in uses) else None
