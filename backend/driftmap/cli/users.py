"""``driftmap users``."""

from typing import Annotated

import typer

from driftmap.cli.data_dir import DataDir
from driftmap.cli.remote import Url
from driftmap.client.client import Client
from driftmap.core.terminal import console, print_table

app = typer.Typer(help="Invite and list a server's people, as an administrator.", no_args_is_help=True)


@app.command()
def invite(
    name: Annotated[str, typer.Argument(help="What the person will sign in with.")],
    role: Annotated[
        str | None, typer.Option(help="viewer, member or administrator. Default for a new account: member.")
    ] = None,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Print a link with which a person sets their password. It also replaces a forgotten one."""
    with Client(url, data_dir=data_dir) as client:
        people = client.request("GET", "/users")
        known = next((person for person in people if person["name"].casefold() == name.casefold()), None)
        if known and role and role != known["role"]:
            client.request("PATCH", f"/users/{known['id']}", json={"role": role})
        if known:
            invitation = client.request("POST", f"/users/{known['id']}/invitation")
        else:
            invitation = client.request("POST", "/users", json={"name": name, "role": role or "member"})
    account = invitation["account"]
    console.print(f"Send {account['name']} ({account['role']}) this link. It works once, within 7 days:")
    print(invitation["link"])


@app.command("list")
def list_people(url: Url = None, data_dir: DataDir = None) -> None:
    """List every account."""
    with Client(url, data_dir=data_dir) as client:
        people = client.request("GET", "/users")
    print_table(["Name", "Role", "Status"], [(p["name"], p["role"], p["status"]) for p in people])
