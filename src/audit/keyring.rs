//! Which key signs, and which have signed.
//!
//! The database keeps the public keys as a list that the current key has signed. So a replica
//! can tell that it has the right key, and a key slipped into the database is not published.

use anyhow::bail;
use jiff::Timestamp;

use super::signing::{Claims, PublicKeys, SigningKey};
use crate::domain::{Event, EventKey, EventKind};
use crate::store::{Commit, Store};

impl Claims for PublicKeys {
    const TYPE: &str = "aaa-keyring+jwt";
}

/// The keys that the settings give.
pub struct Keys {
    pub current: SigningKey,
    /// Lets `current` take over from it.
    pub previous: Option<SigningKey>,
    /// Lets `current` take over from a key that is lost.
    pub replace_lost: bool,
}

pub struct Keyring {
    pub key: SigningKey,
    pub public: PublicKeys,
    /// The signed list, as stored.
    pub signed: String,
    /// The current key's, and the previous one's for events from before the change.
    event_keys: Vec<EventKey>,
}

impl Keyring {
    /// Makes `keys.current` the key in force if it may be, and refuses it otherwise.
    pub async fn establish(store: &Store, keys: Keys) -> anyhow::Result<Self> {
        let event_keys =
            [&keys.current].into_iter().chain(&keys.previous).map(SigningKey::event_key).collect();
        loop {
            let stored = store.keyring().await?;
            if let Some(signed) = stored.clone()
                && let Ok(public) = PublicKeys::only(&keys.current).verify(&signed)
            {
                let keyring = Self { key: keys.current, public, signed, event_keys };
                if keys.replace_lost {
                    keyring.adopt_orphans(store).await?;
                }
                return Ok(keyring);
            }
            let (mut public, kind) = match &stored {
                None => (PublicKeys::default(), EventKind::SigningKeySet),
                Some(signed) => keys.inherited_from(signed)?,
            };
            public.keys.retain(|key| key != keys.current.public());
            public.keys.insert(0, keys.current.public().clone());
            let mut event = Event::new(kind, None, Timestamp::now());
            event.key_id = Some(keys.current.public().kid.clone());
            // Of replicas that start together one wins, and the others go round again.
            store.replace_keyring(stored.as_deref(), &keys.current.sign(&public)?, &event).await?;
        }
    }
    /// Whether a gateway with one of these keys wrote it. Without this check the sealer would
    /// sign whatever anyone put in the table.
    pub fn wrote(&self, commit: &Commit) -> bool {
        self.event_keys.iter().any(|key| key.tagged(commit.events.split('\n'), &commit.tags))
    }

    /// Takes on trust what was written with the lost key and never sealed.
    async fn adopt_orphans(&self, store: &Store) -> anyhow::Result<()> {
        for commit in store.unsealed_commits().await?.iter().filter(|commit| !self.wrote(commit)) {
            store
                .adopt(
                    commit,
                    &Event::new(EventKind::UnsealedEventsAdopted, None, Timestamp::now()),
                )
                .await?;
        }
        Ok(())
    }
}

impl Keys {
    /// Whether [`Keyring::establish`] would take them, with this list stored.
    pub fn ensure_accepted_by(&self, signed: &str) -> anyhow::Result<()> {
        match PublicKeys::only(&self.current).verify::<PublicKeys>(signed) {
            Ok(_) => Ok(()),
            Err(_) => self.inherited_from(signed).map(drop),
        }
    }

    fn inherited_from(&self, signed: &str) -> anyhow::Result<(PublicKeys, EventKind)> {
        if let Some(public) =
            self.previous.as_ref().and_then(|key| PublicKeys::only(key).verify(signed).ok())
        {
            return Ok((public, EventKind::SigningKeyRotated));
        }
        if self.replace_lost {
            let public =
                jsonwebtoken::dangerous::insecure_decode_claims(signed).unwrap_or_default();
            return Ok((public, EventKind::LostSigningKeyReplaced));
        }
        bail!(
            "AAA_SIGNING_KEY is not the key that signs this database's log. Replicas must share one \
             key and the same tokens (the files in the first one's data folder). To change keys, also set \
             AAA_PREVIOUS_SIGNING_KEY; if the old key is lost, start once with --replace-lost-signing-key"
        )
    }
}
