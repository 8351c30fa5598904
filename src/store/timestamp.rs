//! Binds `jiff::Timestamp` to `timestamptz`, for which sqlx has no feature.

use jiff::{SignedDuration, Timestamp};
use sqlx::encode::IsNull;
use sqlx::error::BoxDynError;
use sqlx::postgres::types::Oid;
use sqlx::postgres::{PgArgumentBuffer, PgHasArrayType, PgTypeInfo, PgValueFormat, PgValueRef};
use sqlx::{Decode, Encode, Postgres, Type};

/// The binary format counts microseconds from 2000-01-01T00:00:00Z.
const POSTGRES_EPOCH: Timestamp = Timestamp::constant(946_684_800, 0);
const TIMESTAMPTZ: Oid = Oid(1184);
const TIMESTAMPTZ_ARRAY: Oid = Oid(1185);

#[derive(Debug, Clone, Copy)]
pub(super) struct PgTimestamp(pub Timestamp);

impl From<PgTimestamp> for Timestamp {
    fn from(PgTimestamp(timestamp): PgTimestamp) -> Self {
        timestamp
    }
}

impl Type<Postgres> for PgTimestamp {
    fn type_info() -> PgTypeInfo {
        PgTypeInfo::with_oid(TIMESTAMPTZ)
    }
}

impl PgHasArrayType for PgTimestamp {
    fn array_type_info() -> PgTypeInfo {
        PgTypeInfo::with_oid(TIMESTAMPTZ_ARRAY)
    }
}

impl Encode<'_, Postgres> for PgTimestamp {
    fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
        let microseconds = i64::try_from(self.0.duration_since(POSTGRES_EPOCH).as_micros())?;
        Encode::<Postgres>::encode(microseconds, buffer)
    }
}

impl Decode<'_, Postgres> for PgTimestamp {
    fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
        // The text format depends on the session's `DateStyle`.
        if value.format() != PgValueFormat::Binary {
            return Err("a timestamptz must be read through a prepared statement".into());
        }
        let microseconds = <i64 as Decode<Postgres>>::decode(value)?;
        Ok(Self(POSTGRES_EPOCH.checked_add(SignedDuration::from_micros(microseconds))?))
    }
}
