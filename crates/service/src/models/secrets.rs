use tiller_protocol::{
    AccountRef, Nothing, Result, SecretOperations, SecretRef, StoreSecret, VerifiedSecret, VerifySecret,
};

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

    async fn secret_verify(&self, input: VerifySecret) -> Result<VerifiedSecret> {
        self.engine.providers.verify(&*self.settings()?, input).await
    }

    async fn secret_remove(&self, SecretRef { name }: SecretRef) -> Result<()> {
        self.engine.secrets().await.remove(&name).await?;
        self.engine.store.forget_secret(&name).await
    }
}
