from fondaco.manifest.kinds.kind import Kind

KINDS: list[Kind] = []
