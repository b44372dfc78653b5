from typing import Any

# The tool that stubs and the handoff tell a model to call. `Client.handle_recall` answers it.
RECALL_TOOL: dict[str, Any] = {
    "name": "compactd_recall",
    "description": "Read back or search the text that was removed when this conversation was compacted.",
    "parameters": {
        "type": "object",
        "properties": {
            "ref": {
                "type": "string",
                "description": "The reference after the word recall, such as 123456789012345678:12.1. "
                "ID:FROM-TO is a range of messages.",
            },
            "query": {
                "type": "string",
                "description": "To search all earlier turns: a few words, or the number of a call such as #14. "
                "Then ref is the one under Archive.",
            },
            "offset": {"type": "integer", "description": "Characters to skip."},
            "limit": {"type": "integer", "description": "The most characters to return; 20000 by default."},
        },
        "required": ["ref"],
    },
}
