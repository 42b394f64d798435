use tiller_protocol::{
    CatalogInfo, LocalServer, ModelInfo, Nothing, Provider, ProviderOperations, ProviderRef, Result,
};

use super::Models;

impl ProviderOperations for Models {
    async fn provider_list(&self, _: Nothing) -> Result<Vec<Provider>> {
        self.engine.providers.list(&*self.settings()?).await
    }

    async fn provider_models(&self, ProviderRef { provider }: ProviderRef) -> Result<Vec<ModelInfo>> {
        self.engine.providers.models(&*self.settings()?, &provider).await
    }

    async fn provider_discover(&self, _: Nothing) -> Result<Vec<LocalServer>> {
        Ok(self.engine.providers.discover(&*self.settings()?).await)
    }

    async fn catalog_info(&self, _: Nothing) -> Result<CatalogInfo> {
        Ok(self.engine.providers.catalog_info())
    }

    async fn catalog_refresh(&self, _: Nothing) -> Result<CatalogInfo> {
        self.engine.providers.refresh_catalog(&*self.settings()?).await
    }
}
