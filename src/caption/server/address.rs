//! A server that the user has named.

use serde::{Deserialize, Serialize};
use url::{Host, Url};

pub const DEFAULT_TIMEOUT_S: u32 = 120;
pub const MAX_TIMEOUT_S: u32 = 3600;
/// The key is never stored, so that a backup or a study cannot give it away.
pub const KEY_VARIABLE: &str = "PUNCHLINE_SERVER_KEY";

/// The base of an OpenAI-compatible interface, such as `http://localhost:8080/v1`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Address(Url);

impl std::str::FromStr for Address {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let is_web = |url: &Url| ["http", "https"].contains(&url.scheme());
        let mut url = Url::parse(typed.trim())
            .ok()
            .filter(is_web)
            .ok_or("expected an address such as http://localhost:8080/v1")?;
        if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
            return Err(format!(
                "an address is stored and shown, so it has no password or query. A key goes in {KEY_VARIABLE}"
            ));
        }
        let path = url.path().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
        url.set_path(if path.is_empty() { "/v1" } else { &path });
        url.set_fragment(None);
        Ok(Self(url))
    }
}

impl TryFrom<String> for Address {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.0.into()
    }
}

impl Address {
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    /// With any port.
    pub fn host(&self) -> &str {
        &self.0[url::Position::BeforeHost..url::Position::AfterPort]
    }

    pub fn is_on_this_machine(&self) -> bool {
        match self.0.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            name => name == Some(Host::Domain("localhost")),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Server {
    pub address: Address,
    /// Without one, the first that the server lists.
    pub model: Option<String>,
    /// Otherwise it gets only the local model's description.
    pub sends_picture: bool,
    pub timeout_s: u32,
}

impl Server {
    pub fn at(address: Address) -> Self {
        Self { address, model: None, sends_picture: true, timeout_s: DEFAULT_TIMEOUT_S }
    }

    /// What goes where, as a sentence.
    pub fn disclosure(&self) -> String {
        let place = match (self.address.is_on_this_machine(), self.address.0.scheme()) {
            (true, _) => "on this computer",
            (false, "https") => "off this computer",
            (false, _) => "off this computer and unencrypted",
        };
        let what = if self.sends_picture { "Pictures are" } else { "Descriptions, but no pictures, are" };
        format!("{what} sent to {}, {place}.", self.address.host())
    }

    pub fn label(&self) -> String {
        format!("{} at {}", self.model.as_deref().unwrap_or("The model"), self.address.host())
    }
}
