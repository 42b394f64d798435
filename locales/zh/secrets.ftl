empty-secret = `{ $name }` 的值为空，因此没有存储。
invalid-secret-name = 机密的名称应为 1 到 { $longest_name } 字节的单行文本，如 `openai`。
keychain-not-running = 没有正在运行的钥匙串
keychain-silent = 它没有响应，可能已被锁定
keychain-unusable = 无法使用系统钥匙串：{ $why }。请启动或解锁它，或把密钥放在 OPENAI_API_KEY 等环境变量中。Tiller 绝不会把密钥保存在明文文件中。
