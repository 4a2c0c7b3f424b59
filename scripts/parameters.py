"""Print docs/parameters.md from the code: python scripts/parameters.py > docs/parameters.md"""

import sparkenc
from sparkenc._ml.params import list_declared_params

INTRODUCTION = """# Parameters

`scripts/parameters.py` generates this page. Each parameter is a constructor keyword, and has a getter and a
setter. On a fitted model, only `applyAs`, `handleInvalid`, `stateDir` and the
[names of the outputs](models.md#renaming-outputs) can change."""


def format_table(params):
    lines = ["| Parameter | Default | Meaning | Takes |", "| --- | --- | --- | --- |"]
    for param in params:
        default = "" if param.default is None else f"`{param.default!r}`"
        lines.append(f"| `{param.name}` | {default} | {param.doc} | {param.validator.description} |")
    return "\n".join(lines)


def render_page():
    encoder_names, declarations = list(sparkenc.ENCODERS.values()), {}
    for name in encoder_names:
        for param in list_declared_params(getattr(sparkenc, name)):
            declarations.setdefault(id(param), (param, []))[1].append(name)
    groups = {}
    for param, names in declarations.values():
        groups.setdefault(tuple(names), []).append(param)
    sections = [INTRODUCTION]
    for names, params in sorted(groups.items(), key=lambda group: -len(group[0])):
        other_names = [name for name in encoder_names if name not in names]
        title = ", ".join(names) if len(other_names) > 1 else " but ".join(["Every encoder", *other_names])
        sections += [f"## {title}", format_table(params)]
    return "\n\n".join([*sections, "## Every model", format_table([sparkenc.MeanEncoderModel.applyAs])])


if __name__ == "__main__":
    print(render_page())
