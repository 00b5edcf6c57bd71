//! Rewrites the generated files. Run it from the project's root.

fn main() -> std::io::Result<()> {
    slotwise_tools::files()
        .into_iter()
        .try_for_each(|(path, contents)| std::fs::write(path, contents))
}
