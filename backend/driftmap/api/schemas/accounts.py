"""The shapes of accounts, sign-ins, invitations and tokens."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, SecretStr, StringConstraints

from driftmap.core.parameters import Parameters
from driftmap.store.accounts import NAME_PATTERN, Role

Line = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=r"^\P{Cc}*$")
]
Password = Annotated[SecretStr, Field(max_length=1000)]
NewPassword = Annotated[Password, Field(min_length=10, description="At least 10 characters.")]


class SignIn(Parameters):
    name: Line
    password: Password


class Join(Parameters):
    invitation: Password = Field(description="The secret in the invitation link.")
    password: NewPassword


class PasswordChange(Parameters):
    current_password: Password
    password: NewPassword


class NewAccount(Parameters):
    name: Annotated[str, StringConstraints(strip_whitespace=True, max_length=64, pattern=NAME_PATTERN)] = (
        Field(description="What the person signs in with: letters, digits, spaces and . @ + ' -")
    )
    role: Role = "member"


class AccountChange(Parameters):
    role: Role | None = None
    disabled: bool | None = None


class Account(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    name: str
    role: Role
    disabled: bool
    joined: bool = Field(description="False until the invitation has been used.")
    created_at: datetime


class Invitation(BaseModel):
    account: Account
    link: str = Field(description="Shown once. Whoever opens it chooses the account's password.")
    expires_at: datetime | None


class TokenRequest(Parameters):
    label: Line = Field(description="What the token is for, such as a machine's name.")


class Token(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    label: str
    created_at: datetime


class NewToken(Token):
    token: str = Field(description="Shown once. Send it as `Authorization: Bearer TOKEN`.")
