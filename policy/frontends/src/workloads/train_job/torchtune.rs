//! What Trainer's webhook refuses in a job whose command is `tune run`.
//!
//! Follows Trainer 2.3.0, `pkg/runtime/framework/plugins/torch/torchtune.go`.

use crate::workloads::common::operator::invalid_value;
use slotwise_document::words::quote;
use slotwise_document::{Findings, YamlNode};

const MULTI_NODE_MODEL: &str = "llama3_3-70b";
const MODEL_WITHOUT_QLORA: &str = "qwen2_5-1.5b";
const SMALL_LLAMAS: [&str; 2] = ["llama3_2-1b", "llama3_2-3b"];
const RESERVED_ARGUMENTS: [&str; 4] = [
    "output_dir",
    "tokenizer.path",
    "tokenizer.merges_file",
    "checkpointer.checkpoint_dir",
];

/// `runtime_resources` belongs to the runtime's training container.
pub fn check(spec: &YamlNode, runtime_resources: &YamlNode, findings: &mut Findings) {
    let (trainer, runtime) = (spec.get("trainer"), spec.at("runtimeRef.name"));
    let command = trainer.get("command").items().iter().map(YamlNode::text);
    if !command.eq(["tune", "run"]) {
        return;
    }
    let model = match runtime.text().split('-').collect::<Vec<_>>().as_slice() {
        [_, family, size] => format!("{}-{size}", family.replace('.', "_")),
        _ => String::new(),
    };
    let is_small_llama = SMALL_LLAMAS.contains(&model.as_str());
    if !is_small_llama && model != MULTI_NODE_MODEL && model != MODEL_WITHOUT_QLORA {
        return findings.add(invalid_value(
            runtime.span,
            format!("A torchtune job needs a runtime that is named after a supported model, and {} is not.", quote(runtime.text())),
            "Use a runtime such as `torchtune-llama3.2-1b`, or change `command`.",
        ));
    }
    let arguments = trainer.get("args").items();
    let is_qlora = is_on(arguments, "model.quantize_base") && !is_on(arguments, "model.use_dora");
    let mut texts = arguments.iter().map(YamlNode::text);
    let is_lora = texts.any(|text| text.contains("model.lora_attn_modules"));
    let nodes = trainer.get("numNodes");
    let resources = match trainer.get("resourcesPerNode") {
        own if own.is_map() => own,
        _ => runtime_resources,
    };
    let is_one_device = trainer.get("numProcPerNode").int() == Some(1) || has_one_gpu(resources);
    if nodes.int() > Some(1) {
        if model != MULTI_NODE_MODEL || is_lora || is_qlora {
            let message =
                "A torchtune job can have several nodes only for Llama 3.3 70B without LoRA.";
            findings.add(invalid_value(nodes.span, message, "Set `numNodes` to 1."));
        }
    } else if is_qlora && (model == MODEL_WITHOUT_QLORA || (is_small_llama && !is_one_device)) {
        findings.add(invalid_value(
            trainer.key_span("args"),
            "A torchtune job can use QLoRA for Llama 3.2 only on 1 GPU, and never for Qwen 2.5.",
            "Remove `model.quantize_base`, or use Llama 3.2 with 1 GPU.",
        ));
    }
    for argument in arguments {
        let key = argument.text().split('=').next().unwrap_or_default();
        if RESERVED_ARGUMENTS.contains(&key) {
            let message = format!("The runtime sets `{key}`, so the TrainJob must not set it.");
            findings.add(invalid_value(
                argument.span,
                message,
                "Remove the argument.",
            ));
        }
    }
}

fn is_on(arguments: &[YamlNode], option: &str) -> bool {
    let mut pairs = arguments
        .iter()
        .filter_map(|each| each.text().split_once('='));
    pairs.any(|(name, value)| name.contains(option) && value.trim().eq_ignore_ascii_case("true"))
}

fn has_one_gpu(resources: &YamlNode) -> bool {
    let sides = ["requests", "limits"].map(|side| resources.get(side).entries());
    let gpus = sides
        .into_iter()
        .flatten()
        .filter(|entry| entry.key.contains("gpu"));
    let mut amounts = gpus.filter_map(|entry| entry.value.scalar());
    amounts.find(|amount| amount != "0").as_deref() == Some("1")
}
