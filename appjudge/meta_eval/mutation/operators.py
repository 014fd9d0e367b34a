"""The mutation operators. Each seeds a fault with one small edit that leaves the source syntactically valid.

An operator only needs to be likely to break the app, since equivalent mutants are filtered out in the browser.
"""

import re
from collections.abc import Callable, Iterator
from typing import Literal

from tree_sitter import Node

from appjudge.meta_eval.mutation.syntax import Splice, ancestors, attributes, field, text, trees, walk
from appjudge.tasks.app import App

Fault = Literal[
    "dead-handler", "flipped-operator", "off-by-one", "lost-persistence", "dropped-validation", "hidden-control"
]

Replacements = Iterator[tuple[Node | None, str]]
"""Syntax nodes, each with the text that replaces it."""

_TAGS = ("start_tag", "self_closing_tag", "jsx_opening_element", "jsx_self_closing_element")
_STRINGS = ("string", "template_string")
_NO_OP = "() => {}"

# Without these handlers the page is blank, and such a mutant is trivial for any judge to catch.
_STARTUP_EVENT = re.compile(r"(?i)\W*(on)?(DOMContentLoaded|load|ready)\W*")
_HANDLER = re.compile(
    r"on(click|dblclick|submit|reset|input|change|blur|focus|select|toggle|scroll|wheel|drop|contextmenu"
    r"|(key|mouse|pointer|touch|drag)\w*)|on[A-Z]\w+|(@|v-on:|on:)[\w.|-]+"
)
_OPPOSITES = {
    "+": "-", "-": "+", "*": "/", "/": "*", "%": "*", "+=": "-=", "-=": "+=", "*=": "/=", "/=": "*=", "++": "--",
    "--": "++", "&&": "||", "||": "&&", "===": "!==", "!==": "===", "==": "!=", "!=": "==", "<": ">=", ">=": "<",
    ">": "<=", "<=": ">",
}  # fmt: skip
_BOUNDARY_SHIFTS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_STORAGE = re.compile(r"(window\.)?(local|session)Storage\b")
_CONSTRAINTS = ("required", "pattern", "min", "max", "minlength", "maxlength")
_CHECKS_INPUT = re.compile(r"(?i)valid|error|warn|alert|trim\(|isNaN|\.value\b")
_CONTROLS = ("button", "input", "select", "textarea", "a", "Button", "Input", "Textarea", "Link", "SelectTrigger")


def _dead_handler(node: Node) -> Replacements:
    if node.type == "call_expression" and re.search(r"(\baddEventListener|\.on)$", text(field(node, "function"))):
        arguments = node.named_children[-1].named_children
        if len(arguments) > 1 and not _STARTUP_EVENT.fullmatch(text(arguments[0])):
            yield arguments[1], _NO_OP
    elif node.type == "assignment_expression" and _HANDLER.fullmatch(text(field(node, "left")).rpartition(".")[2]):
        yield field(node, "right"), _NO_OP
    elif node.type in _TAGS:
        for name, _, value in attributes(node):
            if _HANDLER.fullmatch(name):
                yield value, f"{{{_NO_OP}}}" if text(value).startswith("{") else '"void 0"'


def _flipped_operator(node: Node) -> Replacements:
    operator = field(node, "operator")
    if node.type in ("binary_expression", "augmented_assignment_expression", "update_expression"):
        # Subtracting text gives NaN, and a loop that counts the wrong way hangs. Neither tests the judge.
        joins_text = text(operator) in ("+", "+=") and any(each.type in _STRINGS for each in _terms(node))
        if text(operator) in _OPPOSITES and not joins_text and not _is_loop_increment(node):
            yield operator, f" {_OPPOSITES[text(operator)]} " if _needs_spaces(node) else _OPPOSITES[text(operator)]


def _terms(node: Node) -> Iterator[Node]:
    while node.type in ("binary_expression", "augmented_assignment_expression"):
        node, *_, right = node.named_children
        yield right
    yield node


def _is_loop_increment(node: Node) -> bool:
    return bool(node.parent and field(node.parent, "increment") == node)


def _needs_spaces(node: Node) -> bool:
    """Whether the operator needs spaces around it. In `a+-b`, a flipped sign would merge with its neighbour."""
    return node.type == "binary_expression" and bool(re.search(r"[-+*/]{2}", text(node)))


def _off_by_one(node: Node) -> Replacements:
    operator, parent = text(field(node, "operator")), node.parent
    if node.type == "binary_expression" and operator in _BOUNDARY_SHIFTS:
        yield field(node, "operator"), _BOUNDARY_SHIFTS[operator]
    elif node.type == "update_expression" and parent and parent.type == "expression_statement":
        yield node, f"{text(field(node, 'argument'))} {operator[0]}= 2"
    elif node.type == "member_expression" and text(field(node, "property")) == "length" and _is_a_quantity(node):
        yield node, f"({text(node)} - 1)"
    elif node.type == "number" and text(node) in ("0", "1") and parent:
        counts = text(field(parent, "operator")) in ("+", "-", "+=", "-=", "===", "==")
        if counts or parent.type in ("subscript_expression", "variable_declarator", "assignment_expression"):
            yield node, str(int(text(node)) + 1)


def _is_a_quantity(node: Node) -> bool:
    holders = ("template_substitution", "jsx_expression", "binary_expression", "variable_declarator")
    return bool(node.parent and node.parent.type in holders)


def _lost_persistence(node: Node) -> Replacements:
    if node.type == "call_expression" and _STORAGE.match(callee := text(field(node, "function"))):
        if callee.endswith((".setItem", ".getItem", ".removeItem", ".clear")):
            yield node, "null"
    elif node.type == "assignment_expression" and (
        _STORAGE.match(left := text(field(node, "left"))) or left == "document.cookie"
    ):
        yield node, "null"


def _dropped_validation(node: Node) -> Replacements:
    if node.type == "if_statement" and any(
        "function" in each.type or "method" in each.type for each in ancestors(node)
    ):
        condition, body = field(node, "condition"), text(field(node, "consequence"))
        if re.search(r"\b(return|throw)\b[^;\n]*;?\s*}?$", body) or re.search(r"(?i)alert\(|error|invalid", body):
            yield condition, "(false)"
        elif not field(node, "alternative") and (
            _CHECKS_INPUT.search(text(condition)) or re.fullmatch(r"\(\w+\)", text(condition))
        ):
            yield condition, "(true)"
    elif node.type == "call_expression" and (callee := text(field(node, "function"))).endswith(".trim"):
        yield node, callee.removesuffix(".trim").removesuffix("?")
    elif node.type in _TAGS and not re.match(r"(?i)<(progress|meter)\b", text(node)):
        for name, attribute, value in attributes(node):
            if name.lower() in _CONSTRAINTS or (name == "disabled" and text(value).startswith("{")):
                yield attribute, ""


def _hidden_control(node: Node) -> Replacements:
    name = next(iter(node.named_children), None) if node.type in _TAGS else None
    if node.type.startswith("jsx_") and text(name) in _CONTROLS:
        style = next((attribute for each, attribute, _ in attributes(node) if each == "style"), None)
        hidden = 'style={{ display: "none" }}'
        yield (style, hidden) if style else (name, f"{text(name)} {hidden}")
    elif text(name).lower() in _CONTROLS:
        # Of two attributes with one name, a browser takes the first.
        yield name, f'{text(name)} style="display: none !important"'


_OPERATORS: dict[Fault, Callable[[Node], Replacements]] = {
    "dead-handler": _dead_handler,
    "flipped-operator": _flipped_operator,
    "off-by-one": _off_by_one,
    "lost-persistence": _lost_persistence,
    "dropped-validation": _dropped_validation,
    "hidden-control": _hidden_control,
}
FAULTS = tuple(_OPERATORS)


def possible_mutations(app: App) -> dict[Fault, list[Splice]]:
    nodes = [(tree.path, node) for tree in trees(app) for node in walk(tree.root) if node.is_named]
    return {
        fault: [
            Splice(path, target.start_byte, target.end_byte, new)
            for path, node in nodes
            for target, new in operator(node)
            if target and text(target) != new
        ]
        for fault, operator in _OPERATORS.items()
    }
