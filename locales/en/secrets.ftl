empty-secret = The value for `{ $name }` is empty, so nothing was stored.
invalid-secret-name = A secret's name is one line of 1 to { $longest_name } bytes, such as `openai`.
keychain-not-running = none is running
keychain-silent = it did not answer, and may be locked
keychain-unusable = The system's keychain cannot be used: { $why }. Start or unlock it, or put the key in an environment variable such as OPENAI_API_KEY. Tiller never keeps a key in a plain file.
