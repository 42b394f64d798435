"""The agent in Harbor's own runner, with the real `tiller` and the scripted model. `cargo xtask harbor` runs these."""

import os

# Harbor and LiteLLM would each reach out to the network as they are imported.
os.environ.update(HARBOR_TELEMETRY="off", LITELLM_LOCAL_MODEL_COST_MAP="True")
