"""The shapes of accounts, sign-ins, invitations and tokens."""

from datetime import datetime
from typing import Annotated

from pydantic import Field, SecretStr, StringConstraints

from driftmap.api.schemas.common import Answer, Body, Name
from driftmap.core import limits
from driftmap.store.accounts import NAME_PATTERN, AccountStatus, Role

Password = Annotated[SecretStr, Field(max_length=1000)]
NewPassword = Annotated[Password, Field(min_length=limits.MIN_PASSWORD_LENGTH)]


class SignIn(Body):
    name: Name
    password: Password


class Join(Body):
    invitation: Password = Field(description="The secret in the invitation link.")
    password: NewPassword


class PasswordChange(Body):
    current_password: Password
    password: NewPassword


class NewAccount(Body):
    name: Annotated[str, StringConstraints(strip_whitespace=True, max_length=64, pattern=NAME_PATTERN)] = (
        Field(description="What the person signs in with: letters, digits, spaces and . @ + ' -")
    )
    role: Role = "member"


class AccountChange(Body):
    role: Role | None = None
    disabled: bool | None = None


class Account(Answer):
    id: str
    name: str
    role: Role
    status: AccountStatus
    created_at: datetime


class Invitation(Answer):
    account: Account
    link: str = Field(description="Shown once. Whoever opens it chooses the account's password.")
    expires_at: datetime | None


class TokenRequest(Body):
    label: Name = Field(description="What the token is for, such as a machine's name.")


class Token(Answer):
    id: str
    label: str
    created_at: datetime


class NewToken(Token):
    token: str = Field(description="Shown once. Send it as `Authorization: Bearer TOKEN`.")
