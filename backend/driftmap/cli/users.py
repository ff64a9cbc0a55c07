"""``driftmap users``."""

from shlex import quote
from typing import Annotated

import typer

from driftmap.cli.options import DataDir
from driftmap.cli.remote import Url
from driftmap.client.client import Client, Resource
from driftmap.core.errors import ConflictError, NotFoundError
from driftmap.core.terminal import console, print_table

app = typer.Typer(help="Manage a server's people, as an administrator.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="What the person signs in with.")]
ROLES = "viewer, member or administrator."


@app.command()
def invite(
    name: Name,
    role: Annotated[str | None, typer.Option(help=f"{ROLES} Default: member.")] = None,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Make an account, and print the link with which its person sets a password. It changes no account.

    For someone who has not joined yet, it prints a new link.
    """
    with Client(url, data_dir=data_dir) as client:
        if not (found := client.request("GET", "/users", params={"name": name})):
            _print_link(client.request("POST", "/users", json={"name": name, "role": role or "member"}))
            return
        [known] = found
        if known["status"] != "invited" or role not in (None, known["role"]):
            raise ConflictError(
                f"{known['name']} has an account already ({known['role']}, {known['status']}), which stays "
                f"as it is. Use `driftmap users reset {quote(name)}` for a new password, "
                f"or `driftmap users role {quote(name)} ROLE` for another role."
            )
        _print_link(client.request("POST", f"/users/{known['id']}/invitation"))


@app.command()
def reset(
    name: Name,
    revoke_tokens: Annotated[bool, typer.Option("--revoke-tokens", help="End their API tokens too.")] = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """End a person's password and sessions at once, and print the link with which they set a new one."""
    with Client(url, data_dir=data_dir) as client:
        path = f"/users/{_account(client, name)['id']}/invitation"
        invitation = client.request("POST", path, json={"revoke_tokens": revoke_tokens})
    tokens = "So have their API tokens." if revoke_tokens else "API tokens stay; --revoke-tokens ends those."
    console.print(f"The password is reset, and their sessions have ended. {tokens}", soft_wrap=True)
    _print_link(invitation)


@app.command("role")
def change_role(
    name: Name, role: Annotated[str, typer.Argument(help=ROLES)], url: Url = None, data_dir: DataDir = None
) -> None:
    """Give a person another role."""
    with Client(url, data_dir=data_dir) as client:
        account = _account(client, name)
        client.request("PATCH", f"/users/{account['id']}", json={"role": role})
    console.print(f"The role of {account['name']} was {account['role']}, and is {role}.", soft_wrap=True)


@app.command("list")
def list_people(url: Url = None, data_dir: DataDir = None) -> None:
    """List every account."""
    with Client(url, data_dir=data_dir) as client:
        people = client.request("GET", "/users")
    print_table(["Name", "Role", "Status"], [(p["name"], p["role"], p["status"]) for p in people])


def _account(client: Client, name: str) -> Resource:
    if found := client.request("GET", "/users", params={"name": name}):
        return found[0]
    raise NotFoundError(f"No account is named {name!r}. `driftmap users list` shows them.")


def _print_link(invitation: Resource) -> None:
    account = invitation["account"]
    console.print(f"Send {account['name']} ({account['role']}) this link. It works once, within 7 days:")
    print(invitation["link"])
