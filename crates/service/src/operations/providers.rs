use tiller_protocol::{
    LocalServer, ModelInfo, Nothing, Provider, ProviderOperations, ProviderRef, Result,
};

use crate::Service;

impl ProviderOperations for Service {
    async fn provider_list(&self, _: Nothing) -> Result<Vec<Provider>> {
        self.engine().providers.list(&*self.settings()?).await
    }

    async fn provider_models(&self, ProviderRef { provider }: ProviderRef) -> Result<Vec<ModelInfo>> {
        self.engine().providers.models(&*self.settings()?, &provider).await
    }

    async fn provider_discover(&self, _: Nothing) -> Result<Vec<LocalServer>> {
        Ok(self.engine().providers.discover(&*self.settings()?).await)
    }
}
