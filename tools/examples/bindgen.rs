//! `bindgen MODULE.wasm NAME DIRECTORY`: what wasm-bindgen's own command does, without installing it.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [module, name, directory] =
        <[String; 3]>::try_from(std::env::args().skip(1).collect::<Vec<_>>())
            .map_err(|_| "usage: bindgen MODULE.wasm NAME DIRECTORY")?;
    let keeps_names = std::env::var_os("SLOTWISE_PROFILE").is_some();
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen
        .input_path(module)
        .out_name(&name)
        .web(true)?
        .typescript(true)
        .omit_default_module_path(true)
        .remove_name_section(!keeps_names)
        .remove_producers_section(true)
        .generate(directory)?;
    Ok(())
}
