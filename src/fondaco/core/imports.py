"""Keeps a heavy library out of the server and its helper processes."""

import sys


class _WithoutPandas:
    @staticmethod
    def find_spec(name: str, *_where: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def keep_pandas_out() -> None:
    """Where it is installed, pyarrow loads it with the first data, for a third of a second and 45 MB."""
    sys.meta_path.insert(0, _WithoutPandas)
