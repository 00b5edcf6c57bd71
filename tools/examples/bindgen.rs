//! `bindgen MODULE.wasm NAME DIRECTORY`: what wasm-bindgen's own command does, without installing it.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [module, name, directory] =
        <[String; 3]>::try_from(std::env::args().skip(1).collect::<Vec<_>>())
            .map_err(|_| "usage: bindgen MODULE.wasm NAME DIRECTORY")?;
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen
        .input_path(module)
        .out_name(&name)
        .web(true)?
        .typescript(true)
        .omit_default_module_path(true)
        .generate(directory)?;
    Ok(())
}
