//! How each kind of error is spelled in each binding.

use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tonic::Code;

use crate::service::{Error, ErrorKind};

pub(super) struct Spelling {
    /// Where A2A defines no code, the HTTP status serves: it lies outside JSON-RPC's reserved range.
    pub rpc: i32,
    pub http: StatusCode,
    pub grpc: Code,
    /// The name of the gRPC code, which REST errors carry too.
    pub status: &'static str,
    pub reason: &'static str,
}

#[rustfmt::skip]
pub(super) fn spelling(kind: ErrorKind) -> Spelling {
    use ErrorKind::*;
    use StatusCode as Http;
    const INVALID: (Code, &str) = (Code::InvalidArgument, "INVALID_ARGUMENT");
    const MISSING: (Code, &str) = (Code::NotFound, "NOT_FOUND");
    const UNMET: (Code, &str) = (Code::FailedPrecondition, "FAILED_PRECONDITION");
    const EXHAUSTED: (Code, &str) = (Code::ResourceExhausted, "RESOURCE_EXHAUSTED");
    const UNKNOWN: (Code, &str) = (Code::Unimplemented, "UNIMPLEMENTED");
    let (rpc, http, (grpc, status), reason) = match kind {
        NotJson         => (-32700, Http::BAD_REQUEST, INVALID, "PARSE_ERROR"),
        BadEnvelope     => (-32600, Http::BAD_REQUEST, INVALID, "INVALID_REQUEST"),
        UnknownMethod   => (-32601, Http::NOT_FOUND, UNKNOWN, "METHOD_NOT_FOUND"),
        Invalid         => (-32602, Http::BAD_REQUEST, INVALID, "INVALID_PARAMS"),
        Internal        => (-32603, Http::INTERNAL_SERVER_ERROR, (Code::Internal, "INTERNAL"), "INTERNAL_ERROR"),
        TaskNotFound    => (-32001, Http::NOT_FOUND, MISSING, "TASK_NOT_FOUND"),
        NotCancelable   => (-32002, Http::BAD_REQUEST, UNMET, "TASK_NOT_CANCELABLE"),
        Unsupported     => (-32004, Http::BAD_REQUEST, UNMET, "UNSUPPORTED_OPERATION"),
        UnknownVersion  => (-32009, Http::BAD_REQUEST, UNMET, "VERSION_NOT_SUPPORTED"),
        Unauthenticated => (401, Http::UNAUTHORIZED, (Code::Unauthenticated, "UNAUTHENTICATED"), "UNAUTHENTICATED"),
        Forbidden       => (403, Http::FORBIDDEN, (Code::PermissionDenied, "PERMISSION_DENIED"), "FORBIDDEN"),
        NotFound        => (404, Http::NOT_FOUND, MISSING, "NOT_FOUND"),
        WrongHttpMethod => (405, Http::METHOD_NOT_ALLOWED, UNKNOWN, "HTTP_METHOD_NOT_ALLOWED"),
        Conflict        => (409, Http::CONFLICT, (Code::Aborted, "ABORTED"), "CONFLICT"),
        ReceiptSpent    => (409, Http::CONFLICT, UNMET, "RECEIPT_SPENT"),
        ReceiptExpired  => (409, Http::CONFLICT, UNMET, "RECEIPT_EXPIRED"),
        ReceiptWithdrawn => (409, Http::CONFLICT, UNMET, "RECEIPT_WITHDRAWN"),
        OtherAction     => (409, Http::CONFLICT, UNMET, "OTHER_ACTION"),
        Halted          => (409, Http::CONFLICT, UNMET, "HALTED"),
        NotSealed       => (409, Http::CONFLICT, UNMET, "NOT_SEALED"),
        TooLarge        => (413, Http::PAYLOAD_TOO_LARGE, EXHAUSTED, "TOO_LARGE"),
        RateLimited     => (429, Http::TOO_MANY_REQUESTS, EXHAUSTED, "RATE_LIMITED"),
        TooManyHolds    => (429, Http::TOO_MANY_REQUESTS, EXHAUSTED, "TOO_MANY_HOLDS"),
        Unavailable     => (503, Http::SERVICE_UNAVAILABLE, (Code::Unavailable, "UNAVAILABLE"), "UNAVAILABLE"),
    };
    Spelling { rpc, http, grpc, status, reason }
}

impl Spelling {
    /// Whether A2A or JSON-RPC defines the error, and not this gateway.
    pub(super) fn is_standard(&self) -> bool {
        self.rpc < 0
    }

    pub(super) fn domain(&self) -> &'static str {
        if self.is_standard() { "a2a-protocol.org" } else { "aaa-gateway" }
    }

    pub(super) fn details(&self) -> Value {
        json!([{
            "@type": "type.googleapis.com/google.rpc.ErrorInfo",
            "reason": self.reason,
            "domain": self.domain(),
        }])
    }
}

/// The body of an error outside JSON-RPC.
pub(super) fn rest_body(error: &Error) -> Value {
    let spelling = spelling(error.kind);
    json!({"error": {
        "code": spelling.http.as_u16(),
        "status": spelling.status,
        "message": error.message,
        "details": spelling.details(),
    }})
}

/// Gives a response the status of an error, and the headers that go with it.
pub(super) fn with_status(kind: ErrorKind, body: impl IntoResponse) -> Response {
    let mut response = (spelling(kind).http, body).into_response();
    let header = match kind {
        ErrorKind::Unauthenticated => Some((WWW_AUTHENTICATE, r#"Bearer realm="aaa-gateway""#)),
        ErrorKind::RateLimited | ErrorKind::Unavailable => Some((RETRY_AFTER, "1")),
        ErrorKind::TooManyHolds => Some((RETRY_AFTER, "60")),
        _ => None,
    };
    response
        .headers_mut()
        .extend(header.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let mut response = with_status(self.kind, axum::Json(rest_body(&self)));
        // The console shows the same error as a page.
        response.extensions_mut().insert(self);
        response
    }
}
