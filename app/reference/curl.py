"""A call's example, as a command for a POSIX shell."""

import json
import shlex
from urllib.parse import quote, urlencode

from app.core.database import JsonObject
from app.reference.document import JSON
from app.reference.examples import GRASP_ID, ISSUED_AT, shape_name

# An order to a gripper needs an id of its own, and expires within seconds.
_MADE_WHEN_RUN = {ISSUED_AT: "$(date -u +%FT%TZ)", f'"id": "{GRASP_ID}': '"id": "$(openssl rand -hex 16)'}


def command(origin: str, method: str, path: str, call: JsonObject, shapes: JsonObject) -> str:
    in_path, query = (
        {one["name"]: one["example"] for one in call["parameters"] if one["in"] == place and "example" in one}
        for place in ("path", "query")
    )
    address = origin + path.format_map({name: quote(str(value)) for name, value in in_path.items()})
    address += f"?{urlencode(query, doseq=True)}" * bool(query)
    lines = [f"curl{f' -X {method.upper()}' * (method != 'get')} {shlex.quote(address)}"]
    lines.append('-H "Authorization: Bearer $TOKEN"')
    if "*/*" in call["responses"].get("200", {}).get("content", {}):
        lines.append("--fail --remote-name --remote-header-name")
    for media_type, body in call.get("requestBody", {}).get("content", {}).items():
        if media_type == JSON:
            lines += [f"-H 'Content-Type: {JSON}'", f"-d {_quoted(body['example'])}"]
            continue
        fields = shapes[shape_name(body["schema"])]["properties"]
        for name, value in body["example"].items():
            is_file = "contentMediaType" in fields[name].get("items", fields[name])
            lines.append(f'-F "{name}=@$FILE"' if is_file else f"-F {shlex.quote(f'{name}={value}')}")
    return " \\\n  ".join(lines)


def _quoted(body: object) -> str:
    text = shlex.quote(json.dumps(body, ensure_ascii=False))
    for fixed, fresh in _MADE_WHEN_RUN.items():
        text = text.replace(fixed, fresh.replace("$(", "'$(").replace(")", ")'"))
    return text
