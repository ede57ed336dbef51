# The extension. The package's own annotations are the ones that users see.
from typing import Any

def __getattr__(name: str) -> Any: ...
