//! What all of arena's own HTTP requests have in common.

use ureq::config::ConfigBuilder;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

/// With the system's certificates, so that a company's proxy works as it does for pip and git.
pub fn client() -> ConfigBuilder<AgentScope> {
    ureq::Agent::config_builder()
        .user_agent(concat!("arena/", env!("CARGO_PKG_VERSION")))
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
}

/// Hands over every status as it comes. It follows no redirect, which could carry a key elsewhere.
pub fn api_client(skips_proxy: bool) -> ConfigBuilder<AgentScope> {
    client()
        .http_status_as_error(false)
        .max_redirects(0)
        .proxy(ureq::Proxy::try_from_env().filter(|_| !skips_proxy))
}
