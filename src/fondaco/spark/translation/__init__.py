"""DuckDB SQL as Spark SQL, only where both give the same answer. All else is refused."""
