use tiller_protocol::{AccountRef, Error, Nothing, Result, SecretOperations, SecretRef, StoreSecret, text};

use super::Models;

impl SecretOperations for Models {
    async fn secret_store(&self, StoreSecret { name, value }: StoreSecret) -> Result<()> {
        self.engine.secrets().await.store(&name, &value).await?;
        self.engine.providers.forget(&AccountRef::parse(&name));
        self.engine.store.remember_secret(&name).await
    }

    async fn secret_list(&self, _: Nothing) -> Result<Vec<String>> {
        self.engine.store.secret_names().await
    }

    async fn secret_verify(&self, SecretRef { name }: SecretRef) -> Result<()> {
        let missing = || Error::not_found(text!("no-such-secret", name));
        self.engine.secrets().await.from_keychain(&name).await?.map(drop).ok_or_else(missing)
    }

    async fn secret_remove(&self, SecretRef { name }: SecretRef) -> Result<()> {
        self.engine.secrets().await.remove(&name).await?;
        self.engine.store.forget_secret(&name).await
    }
}
