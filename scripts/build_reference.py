#!/usr/bin/env python3
"""Writes docs/reference.md from the source. Run it where the package is installed with its extra [gp].

The page leaves out whatever depends on the machine: addresses of objects, the terminal's width, the environment, and
the way that one version of Python or NumPy prints a type.
"""

import argparse
import dataclasses
import inspect
import json
import re
import textwrap
import types
import typing
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import gittins
from gittins.cli import make_parser, serve
from gittins.results.settings import ArmSettings, CampaignDefinition
from gittins_service.app import create_app
from gittins_service.settings import ServiceSettings

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
WIDTH = 116  # of a signature
# Members that only scikit-learn or the package's own code calls.
INTERNAL = re.compile(r"_.*|hyperparameter_.*|family|checked_states|contains")
SECTION = re.compile(r"^(Args|Attributes|Returns|Yields|Raises):\n((?: {4}.*\n?)+)", re.MULTILINE)
Schema = dict[str, Any]

OPENING = """\
# Reference

Look up any public name, route, command or setting here. [The glossary](glossary.md) defines the terms.
`scripts/build_reference.py` writes this page from the source, so edit the source and run that script.

- [Settings](#settings): [campaign](#campaign-settings), [arm](#arm-settings) and [service](#service-settings)
- [Commands](#commands)
- [Routes](#routes), and their [JSON objects](#json-objects)
- [Python](#python)"""


def page() -> str:
    """The whole page, as Markdown."""
    document, parser = create_app(ServiceSettings()).openapi(), make_parser()
    sections = _settings(document["components"]["schemas"], parser), _commands(parser), _routes(document), _python()
    return "\n\n".join([OPENING, *(part for section in sections for part in section if part)]) + "\n"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(_line(cell).replace("|", r"\|") for cell in row) + " |" for row in lines)


def _line(text: str) -> str:
    return " ".join(text.split())


def _ticked(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def _entries(section: str) -> list[tuple[list[str], str]]:
    """The names and the meaning in each entry of a docstring's section; none if the section is plain text."""
    parts = [_line(entry).partition(": ") for entry in re.split(r"\n(?=\S)", textwrap.dedent(section).strip())]
    return [(names.split(", "), about) for names, _, about in parts] if all(colon for _, colon, _ in parts) else []


def _prose(docstring: str | None) -> str:
    """A docstring without its examples. The entries under Args, Raises and Attributes become lists."""
    text = re.split(r"^(?:Examples?:$|>>> )", inspect.cleandoc(docstring or ""), flags=re.MULTILINE)[0]

    def section(found: re.Match[str]) -> str:
        title, entries = found[1].replace("Args", "Arguments"), _entries(found[2])
        if title in ("Returns", "Yields") or not entries:
            return f"**{title}:** {_line(found[2])}\n"
        return f"**{title}**\n\n" + "".join(f"- {_ticked(names)}: {about}\n" for names, about in entries)

    return SECTION.sub(section, text).strip()


def _settings(schemas: dict[str, Schema], parser: argparse.ArgumentParser) -> Iterator[str]:
    yield "## Settings"
    for title, owner in (("Campaign", CampaignDefinition), ("Arm", ArmSettings)):
        schema, docstring = schemas[owner.__name__], "\n\n".join(inspect.getdoc(base) or "" for base in owner.__mro__)
        entries = (entry for _, section in SECTION.findall(docstring) for entry in _entries(section))
        meanings = {name: about for names, about in entries for name in names}
        yield f"### {title} settings"
        yield _prose(owner.__doc__).partition("\n\n")[0]
        yield _table(
            ("Setting", "Type", "Range", "Default", "Meaning"),
            (
                (
                    f"`{key}`",
                    _json_type(field),
                    _range(field),
                    "Required" if key in schema["required"] else _default(field),
                    meanings.get(key, ""),
                )
                for key, field in schema["properties"].items()
            ),
        )
    helps = {action.dest: _help(action) for action in subcommands(parser)["serve"]._actions}
    helps |= {name: _sentence(meaning) for name, meaning in serve.KEYS.items()}
    helps["allowed_origins"] = helps["allow_origin"]
    yield "### Service settings"
    yield "The service reads these variables. An option of [`gittins serve`](#gittins-serve) overrides its variable."
    yield _table(
        ("Variable", "Default", "Meaning"),
        (
            (
                f"`GITTINS_{field.name.upper()}`",
                f"`{field.default}`" if field.default else "Not set",
                helps[field.name],
            )
            for field in dataclasses.fields(ServiceSettings)
        ),
    )


def _choices(schema: Schema) -> list[Schema]:
    """The types that a field may have, but for null."""
    listed = schema.get("anyOf") or schema.get("oneOf")
    if not listed:
        kinds = schema.get("type")
        listed = [schema | {"type": kind} for kind in kinds] if isinstance(kinds, list) else [schema]
    return [each for each in listed if each.get("type") != "null"]


def _json_type(schema: Schema) -> str:
    def name(each: Schema) -> str:
        if "$ref" in each:
            return str(each["$ref"].rpartition("/")[2])
        if "enum" in each or "const" in each:
            return " or ".join(map(json.dumps, each.get("enum") or [each["const"]]))
        if each.get("type") == "array" and each.get("items"):
            return f"list of {_json_type(each['items'])}"
        return str(each.get("type", "any")).replace("array", "list")

    return " or ".join(dict.fromkeys(map(name, _choices(schema)))) or "null"


def _range(schema: Schema) -> str:
    def number(value: float) -> str:
        return f"{value:,.0f}" if 1 <= abs(value) < 1e9 else re.sub(r"e\+?(-?)0*", r"e\1", f"{value:g}")

    field = _choices(schema)[0]
    for least, most, unit in (
        ("minimum", "maximum", ""),
        ("minItems", "maxItems", " entries"),
        ("minLength", "maxLength", " characters"),
    ):
        if most in field:
            return " to ".join(dict.fromkeys(map(number, (field.get(least, 0), field[most])))) + unit
    return ""


def _default(field: Schema) -> str:
    return f"`{json.dumps(field['default'])}`" if "default" in field else "Not set"


def subcommands(parser: argparse.ArgumentParser) -> dict[str, argparse.ArgumentParser]:
    """A parser's commands, or a command's actions, by name."""
    groups = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    return dict(groups[0].choices) if groups else {}


def _help(action: argparse.Action) -> str:
    return _sentence((action.help or "") % vars(action))


def _usage(action: argparse.Action) -> str:
    """An argument as it is typed."""
    value = action.metavar or ("|".join(map(str, action.choices)) if action.choices else action.dest.upper())
    words = [value] * (action.nargs if isinstance(action.nargs, int) else 1) if isinstance(value, str) else [*value]
    typed = " ".join(words) + " ..." * (action.nargs in ("+", "*"))
    return f"{', '.join(action.option_strings)} {f'[{typed}]' if action.nargs in ('?', '*') else typed}".strip()


def all_commands(parser: argparse.ArgumentParser, path: str = "gittins") -> dict[str, argparse.ArgumentParser]:
    """Every command and every action, by the words that call it."""
    found: dict[str, argparse.ArgumentParser] = {}
    for name, command in subcommands(parser).items():
        found |= {f"{path} {name}": command} | all_commands(command, f"{path} {name}")
    return found


def _commands(parser: argparse.ArgumentParser) -> Iterator[str]:
    yield "## Commands"
    yield "Every command takes `--help`, and `gittins --version` prints the version. Bad input exits with status 2."
    first_seen: dict[tuple[str, str], str] = {}
    for path, command in all_commands(parser).items():
        yield f"### {path}"
        yield _prose(command.description)
        if subcommands(command):
            yield f"Its actions are {_ticked(subcommands(command))}."
            continue
        yield textwrap.indent("\n".join(re.findall(r"gittins .*", command.epilog or "")), "    ")
        actions = [action for action in command._actions if action.dest != "help" and action.help != argparse.SUPPRESS]
        rows, repeated = [], dict[str, list[str]]()
        for action in actions:
            home = first_seen.setdefault((_usage(action), _help(action)), path)
            if home == path or not action.option_strings or action.required or action.nargs == 0:
                rows.append(
                    (
                        f"`{_usage(action)}`",
                        "Required. " * bool(action.option_strings and action.required) + _help(action),
                    )
                )
            else:
                repeated.setdefault(home, []).append(action.option_strings[0])
        yield _table(("Argument", "Meaning"), rows) if rows else ""
        yield "\n".join(
            f"As for [`{home}`](#{home.replace(' ', '-')}): {_ticked(options)}." for home, options in repeated.items()
        )


def _routes(document: Schema) -> Iterator[str]:
    def content(message: Schema) -> str:
        kinds = message.get("content", {}).items()
        return " or ".join(
            _json_type(each.get("schema", {})) if kind == "application/json" else f"`{kind}`" for kind, each in kinds
        )

    def row(path: str, method: str, route: Schema) -> tuple[str, ...]:
        given = (each for each in route.get("parameters", ()) if each["in"] != "path")
        status, answer = min(route["responses"].items())
        return (
            f"`{method.upper()} {path}`",
            route.get("description") or route["summary"],
            ", ".join(f"`{each['name']}`" + " (header)" * (each["in"] == "header") for each in given),
            content(route.get("requestBody", {})),
            content(answer) or f"Status {status}",
        )

    yield "## Routes"
    yield "[HTTP](http.md) explains keys and errors. A running service gives its full schema at `/openapi.json`."
    yield _table(
        ("Route", "What it does", "Parameters", "Body", "Answer"),
        (row(path, method, route) for path, routes in document["paths"].items() for method, route in routes.items()),
    )
    yield "### JSON objects"
    yield (
        "Fields in **bold** are always present, though some may be null. An object that is not listed here has the\n"
        "fields of the [Python class](#python) with its name."
    )

    def fields(name: str, schema: Schema) -> str:
        listed = ", ".join(
            (f"**`{key}`**" if key in schema.get("required", ()) else f"`{key}`") + f" ({_json_type(field)})"
            for key, field in schema.get("properties", {}).items()
        )
        return f"{listed}. {_prose(schema.get('description')).partition('**')[0]}".lstrip(". ")

    schemas = sorted(item for item in document["components"]["schemas"].items() if item[0] not in dir(gittins))
    yield _table(("Object", "Fields"), ((name, fields(name, schema)) for name, schema in schemas))


def public_names() -> dict[str, Any]:
    """Every public function, class and constant, under its shortest name."""
    top = {f"gittins.{name}": getattr(gittins, name) for name in dir(gittins)}
    found = {name: value for name, value in top.items() if not inspect.ismodule(value)}
    for module in filter(inspect.ismodule, top.values()):
        own = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        for key in getattr(module, "__all__", own):
            value = getattr(module, key)
            if not key.startswith("_") and not any(value is other for other in found.values()):
                found[f"{module.__name__}.{key}"] = value
    return found


def members(owner: type) -> dict[str, Any]:
    """The public methods and properties that the package gives a class, in the order of their names."""
    return {
        name: member
        for name, member in inspect.getmembers(owner, lambda m: inspect.isfunction(m) or isinstance(m, property))
        if not INTERNAL.fullmatch(name) and getattr(member, "fget", member).__module__.startswith("gittins")
    }


def own_docstring(value: Any) -> str:
    """Empty where there is none, or only the one that `dataclass` makes up."""
    text = value.__doc__ or ""
    return "" if inspect.isclass(value) and text.startswith(f"{value.__name__}(") else text


def _type_name(hint: Any) -> str:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if isinstance(hint, str | typing.ForwardRef):
        return str(getattr(hint, "__forward_arg__", hint))
    if origin is typing.Annotated:
        return _type_name(arguments[0])
    if origin in (typing.Union, types.UnionType):
        return " | ".join(dict.fromkeys(map(_type_name, arguments)))
    if origin is typing.Literal:
        return " | ".join(map(repr, arguments))
    if hint in (None, types.NoneType, ...):
        return "..." if hint is ... else "None"
    name = getattr(origin or hint, "__name__", "Any")
    if name.lower() == "ndarray":
        return "ndarray"
    return f"{name}[{', '.join(map(_type_name, arguments))}]" if arguments and name != "Callable" else name


def _call(name: str, function: Any) -> str:
    """The call's arguments with their defaults, and the type of its result."""
    signature, words = inspect.signature(function), list[str]()
    for each in signature.parameters.values():
        if each.kind is each.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        stars = "*" if each.kind is each.VAR_POSITIONAL else "**" if each.kind is each.VAR_KEYWORD else ""
        value = each.default
        default = f"{value.__module__}.{value.__name__}" if inspect.isroutine(value) else repr(value)
        words += [stars + each.name + f"={default}" * (value is not each.empty)] * (each.name != "self")
    result = "" if inspect.isclass(function) else f" -> {_type_name(signature.return_annotation)}"
    return f"{'async ' * inspect.iscoroutinefunction(function)}{name}({', '.join(words)}){result}"


def _code(text: str) -> str:
    return textwrap.fill(text, WIDTH, initial_indent=" " * 4, subsequent_indent=" " * 8, break_on_hyphens=False)


def _class(name: str, owner: type, described: dict[tuple[str, ...], str]) -> Iterator[str]:
    """`described` says which class each method has been described under, so that none is repeated."""
    docstring = own_docstring(owner)
    if issubclass(owner, Exception):
        yield f"{_prose(docstring)} It is a kind of {' and '.join(f'`{base.__name__}`' for base in owner.__bases__)}."
        return
    is_made_by_users = ">>>" in docstring and not typing.is_typeddict(owner)
    yield _code(_call(owner.__name__, owner)) if is_made_by_users else ""
    yield _prose(docstring)
    if not is_made_by_users:
        hints = (
            {f.name: f.type for f in dataclasses.fields(owner)}
            if dataclasses.is_dataclass(owner)
            else owner.__annotations__
        )
        yield "**Fields:** " + _ticked(f"{key}: {_type_name(hint)}" for key, hint in hints.items() if key[0] != "_")
    repeated: dict[str, list[str]] = {}
    for key, member in members(owner).items():
        arguments = () if isinstance(member, property) else inspect.signature(member).parameters
        home = described.setdefault((key, own_docstring(member), *arguments), name)
        if home != name:
            repeated.setdefault(home, []).append(key)
        elif isinstance(member, property):
            yield f"**`{owner.__name__}.{key}`**: {_prose(member.__doc__)}"
        else:
            yield from (f"#### {owner.__name__}.{key}", _code(_call(key, member)), _prose(member.__doc__))
    for home, keys in repeated.items():
        yield f"As for `{home}`: {_ticked(keys)}."


def _python() -> Iterator[str]:
    yield "## Python"
    yield "`help()` on a function or a class also shows the types of its arguments, and an example."

    def place(item: tuple[str, Any]) -> tuple[str, bool, bool, str]:
        """Within a module: what users call, then what they get back, then the errors."""
        (module, _, name), value = item[0].rpartition("."), item[1]
        is_error = inspect.isclass(value) and issubclass(value, Exception)
        return module, is_error, ">>>" not in own_docstring(value), name.lower().replace("async", "~")

    described: dict[tuple[str, ...], str] = {}
    for name, value in sorted(public_names().items(), key=place):
        yield f"### {name}"
        if inspect.isclass(value):
            yield from _class(name, value, described)
        elif inspect.isfunction(value):
            yield from (_code(_call(value.__name__, value)), _prose(value.__doc__))
        elif isinstance(value, dict | tuple):
            yield f"A {type(value).__name__} with the names {_ticked(value)}."
        else:
            *given, result = typing.get_args(value)
            yield f"The type of a function from {_ticked(map(_type_name, given[0]))} to `{_type_name(result)}`."
    yield "### gittins_service.app.create_app"
    yield from (_code(_call("create_app", create_app)), _prose(create_app.__doc__))
    yield "[Extending the app](http.md#extending-the-app) has an example."


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
