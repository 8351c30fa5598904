//! `/openapi.json`, made from the same annotations that make the routes.

use axum::Router;
use axum::http::HeaderValue;
use axum::http::header::CACHE_CONTROL;
use axum::middleware::map_response;
use axum::response::Response;
use axum::routing::get;
use serde_json::{Value, json};
use url::Url;
use utoipa::openapi::RefOr;
use utoipa::openapi::schema::{ObjectBuilder, Schema, Type};
use utoipa::{PartialSchema, ToSchema};
use utoipa_axum::router::OpenApiRouter;

use super::{App, reply};
use crate::domain::wake::Wake;
use crate::domain::{Digest, Name, Part, Secret, TaskId};

/// The described routes, and the description itself.
pub(super) fn serve(
    described: OpenApiRouter<App>,
    public_url: &Url,
) -> serde_json::Result<Router<App>> {
    let (routes, description) = described.split_for_parts();
    let document = completed(serde_json::to_value(description)?, public_url).to_string();
    let never_cached = map_response(async |mut response: Response| {
        response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
        response
    });
    Ok(routes
        .route_layer(never_cached)
        .route("/openapi.json", get(async move || reply::json(document))))
}

/// Adds what holds for every operation.
fn completed(mut document: Value, public_url: &Url) -> Value {
    document["info"] = json!({
        "title": "aaa-gateway",
        "version": env!("CARGO_PKG_VERSION"),
        "description": "The API of reviewers and admins, receipts, the directory and inboxes. Agents ask and send over A2A, which the agent card describes.",
    });
    document["servers"] = json!([{"url": public_url.as_str().trim_end_matches('/')}]);
    document["security"] = json!([{"bearer": []}]);
    document["components"]["securitySchemes"] =
        json!({"bearer": {"type": "http", "scheme": "bearer"}});
    let fields = json!({"code": {"type": "integer"}, "status": {"type": "string"}, "message": {"type": "string"}, "details": {"type": "array", "items": {"type": "object"}}});
    let error = json!({"type": "object", "required": ["error"], "properties": {"error": {"type": "object", "properties": fields}}});
    document["components"]["responses"]["Error"] = json!({"description": "What went wrong", "content": {"application/json": {"schema": error}}});

    for (path, item) in document["paths"].as_object_mut().into_iter().flatten() {
        let words: Vec<&str> = path
            .split(|c: char| !c.is_ascii_alphabetic())
            .filter(|word| !word.is_empty())
            .collect();
        for (method, operation) in item.as_object_mut().into_iter().flatten() {
            // Agents and reviewers share handlers, so the functions' names would not be unique.
            operation["operationId"] = format!("{method}_{}", words.join("_")).into();
            operation["tags"] = json!([words.iter().find(|word| **word != "operator")]);
            operation["responses"]["200"]["description"] = "Done".into();
            operation["responses"]["default"] = json!({"$ref": "#/components/responses/Error"});
        }
    }
    document
}

/// Describes the domain's types that are written by hand in JSON.
macro_rules! schemas {
    ($($name:ident is $kind:ident: $description:literal,)+) => {
        $(impl PartialSchema for $name {
            fn schema() -> RefOr<Schema> {
                ObjectBuilder::new().schema_type(Type::$kind).description(Some($description)).into()
            }
        }
        impl ToSchema for $name {})+
    };
}
schemas! {
    Name is String: "An agent's or reviewer's name; `jwt:SUBJECT` for the bearer of a JWT",
    TaskId is String: "`aaa-` and a UUID",
    Digest is String: "SHA-256, in hexadecimal",
    Secret is String: "A token",
    Wake is Object: "`{\"openclaw\": {…}}` or `{\"a2a\": {…}}`, with the fields in the manual's page on waking",
    Part is Object: "An A2A 1.0 part: one of `text`, `data`, `raw` and `url`, and optionally `filename`, `mediaType` and `metadata`",
}
