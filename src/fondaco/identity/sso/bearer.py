"""Reads and checks a JSON Web Token."""

import base64
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Self

import msgspec

from fondaco.core.errors import Unauthenticated
from fondaco.identity.sso.discovery import Jwk

# With a symmetric one, anyone who can check a token could also make one.
_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA", "Ed25519")
_MAX_LENGTH = 64 * 1024
_MAX_SUBJECT_LENGTH = 255
_CLOCK_SKEW_SECONDS = 60
_LATEST_EXPIRY = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


def unknown_token() -> Unauthenticated:
    return Unauthenticated("This token is not one that a known issuer signed for this server.")


@dataclass(frozen=True)
class Bearer:
    """What a token says. None of it is true until a key of its issuer is found to have signed it."""

    text: str = field(repr=False)
    header: dict[str, Any]
    claims: dict[str, Any] = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        if len(text) > _MAX_LENGTH:
            raise Unauthenticated(f"A token has at most {_MAX_LENGTH} characters.")
        try:
            header, claims = (
                msgspec.json.decode(base64.urlsafe_b64decode(part + "=="), type=dict[str, Any])
                for part in text.split(".")[:2]
            )
        except (ValueError, msgspec.DecodeError, RecursionError):
            raise unknown_token() from None
        if header.get("alg") not in _ALGORITHMS or not _is_text(claims.get("iss")):
            raise unknown_token()
        return cls(text, header, claims)

    def texts(self, claim: str) -> list[str]:
        """A claim's one or many values. Unless a claim has that very name, dots lead into objects."""
        found: Any = self.claims
        for step in [claim] if claim in self.claims else claim.split("."):
            found = found.get(step) if isinstance(found, dict) else None
        return [each for each in (found if isinstance(found, list) else [found]) if _is_text(each)]

    def is_signed_by(self, key: Jwk) -> bool:
        # Late, since the cryptography behind it takes memory that most servers never need.
        from joserfc import errors, jwk, jws

        if "kid" in self.header and self.header["kid"] != key.get("kid"):
            return False
        # Issuers add headers of their own. Those marked as critical are still refused.
        registry = jws.JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
        registry.max_header_length = _MAX_LENGTH
        try:
            jws.deserialize_compact(self.text, jwk.import_key(key), registry=registry)
        except (errors.JoseError, ValueError, TypeError, KeyError):
            return False
        return True

    def valid_until(self, now: datetime) -> datetime:
        """Refuses a token that names nobody, or is not valid now."""
        from joserfc import errors, jwt

        required: jwt.ClaimsOption = {"essential": True}
        rules = jwt.JWTClaimsRegistry(int(now.timestamp()), _CLOCK_SKEW_SECONDS, sub=required, exp=required)
        expired = Unauthenticated("This token has expired.")
        try:
            # The library looks up a method by each claim's name, so it gets only those it should check.
            rules.validate({name: self.claims[name] for name in ("sub", "exp", "nbf") if name in self.claims})
        except errors.ExpiredTokenError:
            raise expired from None
        except errors.JoseError as error:
            raise Unauthenticated(f"This token is not valid: {error.description}.") from None
        if not _is_text(self.claims["sub"]) or len(self.claims["sub"]) > _MAX_SUBJECT_LENGTH:
            raise Unauthenticated(f"A token's `sub` is printable text of at most {_MAX_SUBJECT_LENGTH} characters.")
        # The allowance for clocks is for a token's start only: clients renew before its end.
        if self.claims["exp"] <= now.timestamp():
            raise expired
        return datetime.fromtimestamp(min(self.claims["exp"], _LATEST_EXPIRY), UTC)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and value != "" and value.isprintable()
