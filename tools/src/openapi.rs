//! Generates the description of the JSON routes of `slotwise serve` from the Rust types.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, schema_for};
use serde_json::{Value, json};
use slotwise_policy::{
    Availability, CheckOptions, Pools, Queue, Report, ServerStatus, Summary, Team, TeamsQuery,
    Unscheduled, WhyQuery, WorkloadStatus,
};

const ERRORS: [(&str, &str); 6] = [
    ("400", "The query is invalid."),
    ("401", "The token is missing, invalid or expired."),
    (
        "403",
        "The user may not `get` `/slotwise`, or the Host or the Origin is not allowed.",
    ),
    ("413", "The body is too large."),
    ("429", "The user has too many questions under way."),
    (
        "503",
        "A cluster is not current, the server is busy, or the answer took too long.",
    ),
];

/// A query parameter for each field of the type.
fn parameters<T: JsonSchema>() -> Vec<Value> {
    let mut generator = SchemaSettings::draft2020_12()
        .with(|it| it.inline_subschemas = true)
        .into_generator();
    let schema = generator.root_schema_for::<T>().to_value();
    let mut all = Vec::new();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let own = match (name.as_str(), field["type"].to_string().contains("boolean")) {
            ("kind", _) if field.to_string().contains("manifest") => {
                kinds(schema_for!(slotwise_policy::FileKind))
            }
            (_, true) => json!({"type": "boolean"}),
            (_, false) => json!({"type": "string"}),
        };
        let description = field["description"].as_str().unwrap_or_default();
        all.push(json!({"name": name, "in": "query", "description": description, "schema": own}));
    }
    all
}

fn kinds(mut schema: Schema) -> Value {
    schema.remove("$schema");
    schema.to_value()
}

fn operation(name: &str, summary: &str, answer: Schema, parameters: Vec<Value>) -> Value {
    let content = |schema: Value| json!({"application/json": {"schema": schema}});
    let mut responses =
        json!({"200": {"description": summary, "content": content(answer.to_value())}});
    for (code, description) in ERRORS {
        responses[code] = json!({"description": description, "content": content(json!({"$ref": "#/components/schemas/Status"}))});
    }
    json!({"operationId": name, "summary": summary, "parameters": parameters, "responses": responses})
}

pub fn generate() -> String {
    let settings = SchemaSettings::draft2020_12()
        .with(|it| it.definitions_path = "/components/schemas".into());
    let mut types = settings.for_serialize().into_generator();
    let mut paths = json!({});
    for (name, summary, answer, query) in [
        (
            "pools",
            "The slots of every pool.",
            types.subschema_for::<Pools>(),
            vec![],
        ),
        (
            "summary",
            "Physical GPUs by state, model and team.",
            types.subschema_for::<Summary>(),
            vec![],
        ),
        (
            "queues",
            "Kueue's queues.",
            types.subschema_for::<Vec<Queue>>(),
            vec![],
        ),
        (
            "pending",
            "Why each Pending pod has no node.",
            types.subschema_for::<Vec<Unscheduled>>(),
            vec![],
        ),
        (
            "teams",
            "Each team's GPUs.",
            types.subschema_for::<Vec<Team>>(),
            parameters::<TeamsQuery>(),
        ),
        (
            "why",
            "Why workloads are not running.",
            types.subschema_for::<Vec<WorkloadStatus>>(),
            parameters::<WhyQuery>(),
        ),
        (
            "availability",
            "How many notebooks of each profile start now.",
            types.subschema_for::<Availability>(),
            vec![],
        ),
        (
            "status",
            "How current each cluster is.",
            types.subschema_for::<ServerStatus>(),
            vec![],
        ),
    ] {
        paths[format!("/api/v1/{name}")] = json!({"get": operation(name, summary, answer, query)});
    }
    let mut check = operation(
        "check",
        "Whether a file would run.",
        types.subschema_for::<Report>(),
        parameters::<CheckOptions>(),
    );
    check["requestBody"] = json!({
        "description": "Manifests, a Determined task config or a pool config, as YAML or JSON. The Content-Type is ignored.",
        "content": {"text/plain": {"schema": {"type": "string"}}},
    });
    paths["/api/v1/check"] = json!({"post": check});

    let mut schemas = types.take_definitions(true);
    let text = json!({"type": "string"});
    let status = json!({
        "description": "A Kubernetes Status. Act on `code` and `reason`, because `message` may change.",
        "type": "object",
        "required": ["code", "message"],
        "properties": {"code": {"type": "integer"}, "message": text, "reason": text},
    });
    schemas.insert("Status".to_owned(), status);
    let description = json!({
        "openapi": "3.1.0",
        "info": {"title": "Slotwise", "version": env!("CARGO_PKG_VERSION")},
        "security": [{"token": []}, {}],
        "paths": paths,
        "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}, "schemas": schemas},
    });
    format!("{description:#}\n")
}
