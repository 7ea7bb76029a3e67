"""Encrypts the secrets that the platform must be able to read again, so that its databases alone reveal none."""

import base64
import hashlib
import hmac

from cryptography.fernet import Fernet, InvalidToken

from fondaco.core.errors import FondacoError


class WrongSecretKey(FondacoError):
    code = "wrong_secret_key"


class Vault:
    def __init__(self, key: str) -> None:
        self._cipher = Fernet(base64.urlsafe_b64encode(hashlib.sha256(key.encode()).digest()))
        self._key = key

    def derived(self, purpose: str) -> bytes:
        """A key for hashes, from which the vault's own cannot be told."""
        return hmac.digest(self._key.encode(), purpose.encode(), "sha256")

    def seal(self, secret: str) -> str:
        return self._cipher.encrypt(secret.encode()).decode()

    def open(self, sealed: str) -> str:
        try:
            return self._cipher.decrypt(sealed).decode()
        except InvalidToken:
            raise WrongSecretKey(
                "A stored secret was encrypted under another key. Restore the key, or enter the secret again."
            ) from None
