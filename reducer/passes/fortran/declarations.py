"""Drops and simplifies declarations and other specifications."""

import re
from collections.abc import Iterator

from interestingness.source.fortran.source import Source, Statement
from interestingness.source.fortran.types import constant_of, implicit_type, parse_type, value_of
from interestingness.source.fortran.usage import DECLARATIONS, child_of, declared_name, header_of
from reducer.engine.edit import Change, Subject
from reducer.passes.chunks import chunks
from reducer.passes.fortran import naming
from reducer.passes.fortran.editing import Changes, delete, delete_node, fortran_pass, without_members

_NEEDED_ATTRIBUTES = ("parameter", "dimension", "allocatable", "pointer", "external", "optional")
_PREFIXES = {
    "openacc": "acc_",
    "openacc_lib.h": "acc_",
    "omp_lib": "omp_",
    "omp_lib.h": "omp_",
    "iso_c_binding": "c_",
}
"""How the names of the compiler's own modules and includes begin."""


@fortran_pass
def drop_unused(source: Source, _: Subject) -> Iterator[Changes]:
    unused = [
        (name, naming.scope_of(source, unit))
        for unit in source.units
        for name in naming.declared_in(source, unit)
        if not naming.uses(source, name, naming.scope_of(source, unit))
    ]
    for run in chunks(unused):
        scopes = {scope for _, scope in run}
        yield [
            c
            for scope in scopes
            for c in naming.forget(source, {name for name, s in run if s == scope}, scope)
        ]


@fortran_pass
def inline_constants(source: Source, _: Subject) -> Iterator[Changes]:
    for unit in source.units:
        scope = naming.scope_of(source, unit)
        for name in naming.declared_in(source, unit):
            declared = constant_of(source, name, unit.body.end)
            if declared and not re.search(rf"_{name}\b", source.program.plain):
                value = value_of(source, declared)
                expression = source.text_of(declared) if value is None else str(value)
                yield naming.replace_uses(source, name, expression, scope) + naming.forget(
                    source, [name], scope
                )


@fortran_pass
def drop_specifications(source: Source, _: Subject) -> Iterator[Changes]:
    """`implicit none`, `use`, types, interfaces and the like; then components and imported names."""
    doomed = [s for s in source.statements if s.is_specification and s.node and s.kind not in DECLARATIONS]
    yield delete(source, [s for s in doomed if s.kind == "implicit_statement"])
    for statement in doomed:
        if not _is_needed(source, statement):
            yield delete(source, [statement])
    for statement, node in source.of_kind("derived_type_definition", "use_statement"):
        if imported := child_of(node, "included_items"):
            yield (
                [Change(node.named_children[-2].end_byte, statement.end)]
                if imported.prev_named_sibling
                else []
            )
        for component in (child for child in node.named_children if child.type == "variable_declaration"):
            declarators = component.children_by_field_name("declarator")
            for declarator in declarators:
                if not re.search(rf"%\s*{source.spell(declared_name(declarator))}\b", source.code, re.I):
                    is_alone = len(declarators) == 1
                    yield (
                        [delete_node(source, component)]
                        if is_alone
                        else without_members(declarators, [declarator])
                    )


def _is_needed(source: Source, statement: Statement) -> bool:
    """Whether a name that it defines or imports is evidently in use."""
    node, scope = statement.node, naming.scope_of(source, statement.block.unit)
    if defined := child_of(child_of(node, "derived_type_statement"), "type_name"):
        return len(source.mentions(source.spell(defined), scope)) > 1
    if imported := child_of(node, "included_items"):
        return any(naming.uses(source, source.spell(name), scope) for name in imported.named_children)
    module = source.spell(child_of(node, "module_name", "filename")).strip("'\"")
    names = {name for name in source.names if name.startswith(_PREFIXES.get(module, ())) and name != module}
    for unit in (unit for unit in source.units if module and unit.name == module):
        names |= {*naming.declared_in(source, unit), *(inner.name for inner in unit.contained)}
    return any(source.mentions(name, scope) for name in names)


@fortran_pass
def drop_attributes(source: Source, _: Subject) -> Iterator[Changes]:
    """Attributes, prefixes and kinds; and a declaration that says what the first letters do anyway."""
    is_strict = any(source.of_kind("implicit_statement"))
    for statement, node in source.of_kind(*DECLARATIONS):
        declarators = node.children_by_field_name("declarator")
        for attribute in node.children_by_field_name("attribute"):
            if attribute.prev_named_sibling and not source.spell(attribute).startswith(_NEEDED_ATTRIBUTES):
                yield [Change(attribute.prev_named_sibling.end_byte, attribute.end_byte)]
        declared = node.child_by_field_name("type")
        if declared is None:
            yield delete(source, [statement])
            continue
        if kind := child_of(declared, "kind"):
            yield [Change(declared.children[0].end_byte, kind.end_byte)]
        found = parse_type(source.spell(declared))
        is_implied = all(
            d.type == "identifier" and implicit_type(source.spell(d)) == found for d in declarators
        )
        if (
            is_implied
            and not is_strict
            and statement.block.unit.node.type != "module"
            and not child_of(node, "type_qualifier")
        ):
            yield delete(source, [statement])
    for unit in source.units:
        if prefix := child_of(header_of(unit.node), "procedure_qualifier"):
            yield [Change(prefix.start_byte, prefix.end_byte + 1)]


@fortran_pass
def join_declarations(source: Source, _: Subject) -> Iterator[Changes]:
    for block in source.blocks():
        changes: Changes = []
        latest: dict[str, tuple[Statement, list[str]]] = {}
        for statement in reversed(block.statements):
            if statement.node and statement.kind == "variable_declaration":
                first = statement.node.children_by_field_name("declarator")[0].start_byte
                head = re.sub(r"\s|::", "", source.program.plain[statement.start : first])
                names = source.code[first : statement.end]
                if head not in latest or "=" in names:
                    latest.setdefault(head, (statement, []))
                    continue
                latest[head][1].append(names)
                changes += delete(source, [statement])
        for statement, more in latest.values():
            assert statement.node
            first = statement.node.children_by_field_name("declarator")[0].start_byte
            changes += (
                [Change(first, first, "".join(f"{names}, " for names in reversed(more)))] if more else []
            )
        yield changes
