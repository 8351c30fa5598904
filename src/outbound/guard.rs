//! Keeps URLs that agents give away from the gateway's own network.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

const fn v4(octets: [u8; 4], prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::from_octets(octets), prefix)
}

const fn v6(first: u16, second: u16, prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(first, second, 0, 0, 0, 0, 0, 0), prefix)
}

/// IANA's special-purpose ranges that are not globally reachable, and multicast.
const NOT_PUBLIC_V4: [Ipv4Net; 15] = [
    v4([0, 0, 0, 0], 8),
    v4([10, 0, 0, 0], 8),
    v4([100, 64, 0, 0], 10),
    v4([127, 0, 0, 0], 8),
    v4([168, 63, 129, 16], 32), // Public in form, but Azure's address for its host services.
    v4([169, 254, 0, 0], 16),
    v4([172, 16, 0, 0], 12),
    v4([192, 0, 0, 0], 24),
    v4([192, 0, 2, 0], 24),
    v4([192, 88, 99, 0], 24),
    v4([192, 168, 0, 0], 16),
    v4([198, 18, 0, 0], 15),
    v4([198, 51, 100, 0], 24),
    v4([203, 0, 113, 0], 24),
    v4([224, 0, 0, 0], 3),
];
const GLOBAL_UNICAST_V6: Ipv6Net = v6(0x2000, 0, 3);
/// Within global unicast: Teredo and other protocol uses, documentation, and 6to4.
const NOT_PUBLIC_V6: [Ipv6Net; 4] =
    [v6(0x2001, 0, 23), v6(0x2001, 0xdb8, 32), v6(0x2002, 0, 16), v6(0x3fff, 0, 20)];
const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);

#[derive(Debug, thiserror::Error)]
#[error("{0} is not a public address, and AAA_OUTBOUND_ALLOW does not cover it")]
pub struct Forbidden(String);

/// Allows public addresses, and the private ones that the operator lists.
///
/// As a client's resolver it checks the very addresses that are then dialled, so a name
/// cannot answer one way to the check and another to the connection.
#[derive(Debug, Clone, Default)]
pub struct AddressGuard(Arc<[IpNet]>);

impl AddressGuard {
    pub fn allowing(networks: &[IpNet]) -> Self {
        Self(networks.into())
    }

    /// Must pass before each request too: a client dials an IP literal without resolving it.
    pub fn check_url(&self, url: &Url) -> Result<(), Forbidden> {
        let permitted = match url.host() {
            Some(Host::Ipv4(address)) => self.permits(address.into()),
            Some(Host::Ipv6(address)) => self.permits(address.into()),
            Some(Host::Domain("localhost")) => {
                self.permits(Ipv4Addr::LOCALHOST.into()) || self.permits(Ipv6Addr::LOCALHOST.into())
            }
            Some(Host::Domain(_)) => true,
            None => false,
        };
        if permitted { Ok(()) } else { Err(Forbidden(url.host_str().unwrap_or_default().into())) }
    }

    fn permits(&self, address: IpAddr) -> bool {
        let address = match address {
            IpAddr::V6(v6) if NAT64.contains(&v6) => {
                Ipv4Addr::from_bits(v6.to_bits() as u32).into()
            }
            _ => address.to_canonical(),
        };
        let public = match address {
            IpAddr::V4(v4) => !NOT_PUBLIC_V4.iter().any(|network| network.contains(&v4)),
            IpAddr::V6(v6) => {
                GLOBAL_UNICAST_V6.contains(&v6)
                    && !NOT_PUBLIC_V6.iter().any(|network| network.contains(&v6))
            }
        };
        public || self.0.iter().any(|network| network.contains(&address))
    }
}

impl Resolve for AddressGuard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let permitted: Vec<SocketAddr> =
                found.filter(|found| guard.permits(found.ip())).collect();
            if permitted.is_empty() {
                return Err(Forbidden(name.as_str().to_owned()).into());
            }
            Ok(Box::new(permitted.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(guard: &AddressGuard, host: &str) -> bool {
        guard.check_url(&format!("http://{host}/hook").parse().unwrap()).is_ok()
    }

    #[test]
    fn every_spelling_of_a_non_public_address_is_refused() {
        let hosts = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 127.1 2130706433 0x7f.0.0.1 0177.0.0.1
            169.254.169.254 172.16.0.1 172.31.255.255 192.168.1.1 198.18.0.1 224.0.0.1
            255.255.255.255 LOCALHOST [::] [::1] [::127.0.0.1] [::ffff:127.0.0.1] [::ffff:a00:1]
            [64:ff9b::a9fe:a9fe] [64:ff9b:1::1] [2001::1] [2002:7f00:1::] [fc00::1] [fd00:ec2::254]
            [fe80::1] [fec0::1] [ff02::1]";
        for host in hosts.split_whitespace() {
            assert!(!passes(&AddressGuard::default(), host), "{host}");
        }
    }

    #[test]
    fn public_addresses_next_to_private_ranges_pass() {
        let hosts = "9.255.255.255 11.0.0.0 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255
            [2001:200::1] [::ffff:11.0.0.0] [64:ff9b::b00:0] hooks.example";
        for host in hosts.split_whitespace() {
            assert!(passes(&AddressGuard::default(), host), "{host}");
        }
    }

    #[test]
    fn the_allow_list_opens_only_what_it_names() {
        let guard = AddressGuard::allowing(&["10.1.0.0/16".parse().unwrap()]);
        assert!(passes(&guard, "10.1.2.3") && passes(&guard, "[::ffff:10.1.2.3]"));
        assert!(!passes(&guard, "10.2.0.0") && !passes(&guard, "127.0.0.1"));
    }

    #[tokio::test]
    async fn a_name_is_checked_by_the_addresses_that_it_resolves_to() {
        let name = || "localhost".parse().unwrap();
        let refusal = AddressGuard::default().resolve(name()).await.err().unwrap();
        assert!(refusal.is::<Forbidden>());

        let guard = AddressGuard::allowing(&["127.0.0.1/32".parse().unwrap()]);
        let mut found: Vec<IpAddr> = guard.resolve(name()).await.unwrap().map(|a| a.ip()).collect();
        found.dedup();
        assert_eq!(found, [Ipv4Addr::LOCALHOST]);
    }
}
