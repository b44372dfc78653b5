name: compactd
description: Compacts the conversation with compactd, keeping skills reloadable and calls paired.
version: 1.1.0
