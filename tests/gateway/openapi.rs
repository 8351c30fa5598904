use axum::http::Method;

use crate::support::*;

fn references(value: &Value) -> Vec<&str> {
    match value {
        Value::Object(members) => members
            .get("$ref")
            .map(text)
            .into_iter()
            .chain(members.values().flat_map(references))
            .collect(),
        Value::Array(items) => items.iter().flat_map(references).collect(),
        _ => Vec::new(),
    }
}

#[tokio::test]
async fn every_described_operation_exists_and_wants_a_credential() {
    let gateway = Gateway::start().await;
    let document = gateway.caller("").get("/openapi.json").await.ok();
    for reference in references(&document) {
        assert!(document.pointer(&reference[1..]).is_some(), "{reference}");
    }
    let mut operations = Vec::new();
    for (path, item) in document["paths"].as_object().unwrap() {
        for (method, operation) in item.as_object().unwrap() {
            let method: Method = method.to_uppercase().parse().unwrap();
            Reply::to(gateway.caller("").request(method.clone(), &path.replace(['{', '}'], "")))
                .await
                .refused(401, "token");
            operations.push(format!("{method} {path}: {}", text(&operation["summary"])));
        }
    }
    operations.sort();
    insta::assert_snapshot!(operations.join("\n"));
}

#[tokio::test]
async fn a_task_has_the_described_fields() {
    let gateway = Gateway::start().await;
    let schema =
        gateway.caller("").get("/openapi.json").await.ok()["components"]["schemas"]["TaskView"]
            .take();
    let task = gateway.admin().inspect(&gateway.agent().ask("deploy").await).await;
    assert!(
        task.as_object().unwrap().keys().all(|field| schema["properties"].get(field).is_some())
    );
    assert!(list(&schema["required"]).iter().all(|field| task.get(text(field)).is_some()));
}
