//! A manual continuation as W3C PROV-O, in JSON-LD.

use std::time::Duration;

use anyhow::{Context as _, Result};
use credence_protocol::oversight::{Continuation, SignedContinuation};
use credence_protocol::{Digest, Role};
use serde_json::{Value, json};

use crate::context::Context;
use crate::exit::Exit;
use crate::output;

pub async fn run(context: &Context, id: &Digest) -> Result<Exit> {
    let client = context.client_for(Role::Reviewer)?;
    let receipts = client.case(id, Duration::ZERO).await?.receipts;
    let signed = receipts.into_iter().find_map(|receipt| receipt.continuation);
    let signed = signed.context("this case has no manual continuation: see `credence case continue --help`")?;
    signed.check(&client.hive_id())?;
    output::json(&document(&signed))?;
    Ok(Exit::Done)
}

/// The hive does not know when the person acted, so only the receipt has a time.
pub fn document(signed: &SignedContinuation) -> Value {
    let Continuation { hive, case, digest, performed_by, evidence, signed_at, .. } = &signed.continuation;
    let node = |part: &str| json!({"@id": format!("urn:credence:{hive}:case:{case}:{part}")});
    let (action, admin) =
        (json!({"@id": format!("urn:credence:{hive}:action:{digest}")}), format!("urn:credence:key:{}", signed.admin));
    let described = |mut node: Value, kind: Value, properties: Value| {
        node["@type"] = kind;
        properties.as_object().into_iter().flatten().for_each(|(name, value)| node[name] = value.clone());
        node
    };
    let association = json!({"@type": "prov:Association", "prov:agent": node("person"), "prov:hadPlan": action});
    let activity = json!({
        "rdfs:label": "applied-manually",
        "prov:used": action,
        "prov:wasAssociatedWith": node("person"),
        "prov:qualifiedAssociation": association,
    });
    let receipt = json!({
        "prov:wasAttributedTo": {"@id": admin},
        "prov:wasDerivedFrom": [action, node("evidence")],
        "prov:generatedAtTime": {"@type": "xsd:dateTime", "@value": signed_at},
        "prov:value": json!(signed).to_string(),
    });
    let evidence = json!({"prov:value": evidence, "prov:wasGeneratedBy": node("activity")});
    json!({
        "@context": {
            "prov": "http://www.w3.org/ns/prov#",
            "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
            "xsd": "http://www.w3.org/2001/XMLSchema#",
        },
        "@graph": [
            described(node("activity"), json!("prov:Activity"), activity),
            described(action.clone(), json!(["prov:Entity", "prov:Plan"]), json!({"rdfs:label": "the approved action"})),
            described(node("person"), json!("prov:Person"), json!({"rdfs:label": performed_by})),
            described(node("evidence"), json!("prov:Entity"), evidence),
            described(node("receipt"), json!("prov:Entity"), receipt),
            described(json!({"@id": admin}), json!("prov:Agent"), json!({"rdfs:label": "an admin of the hive"})),
        ],
    })
}
