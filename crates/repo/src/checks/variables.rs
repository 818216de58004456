//! Environment variables.

use super::{Check, Inquiry, is_product};
use crate::manifests::Kind;
use crate::names;
use crate::repository::Case;
use crate::role::Role;
use crate::sentence::Form;
use crate::words::Words;

/// Variables that start with these are read by tools and libraries, whether or not the repository names them.
static OTHERS: Words = Words::new(
    "rust cargo rustc rustup node npm pnpm yarn bun deno go cgo python pip uv poetry pytest java gradle maven aws \
     azure google gcp gcloud github gh git gitlab ci docker compose kube anthropic claude openai gemini codex cursor \
     otel xdg ld dyld lc ssl ssh http https no all force term tz cuda hf pg android vercel cloudflare cf tf dotnet \
     aspnetcore nextauth auth rails django flask virtual conda cmake pkg omp mkl",
);
/// A bundler passes on variables that start with these, and the project's own code must read them.
static PASSED_ON: Words = Words::new("vite next expo react nuxt");
static ABOUT_VARIABLES: Words = Words::new("environment env variable variables var vars envs .env");

pub(super) fn check(inquiry: &Inquiry<'_>, at: usize) -> Option<Check> {
    let token = inquiry.token(at);
    let written = token.text.trim_start_matches("process.env.").trim_start_matches(['$', '{']).trim_end_matches('}');
    let name = written.split('=').next()?;
    if !matches!(token.form, Form::Code | Form::Word) || !names::is_in_capitals(name) {
        return None;
    }
    let is_about_variables = inquiry.note.words().any(|word| ABOUT_VARIABLES.has(word));
    let is_listed = is_about_variables || (inquiry.stands_under(&ABOUT_VARIABLES) && inquiry.note.is_subject(at));
    check_name(inquiry, name, is_listed)
}

/// `is_listed` says that the note presents it as one of the project's variables.
pub(super) fn check_name(inquiry: &Inquiry<'_>, name: &str, is_listed: bool) -> Option<Check> {
    if !names::is_in_capitals(name) || name.ends_with('_') || names::is_placeholder(name) {
        return None;
    }
    if let Some(hit) = inquiry.search(name, Case::Exact, |file| file.role == Role::Code && is_product(file)).flatten() {
        return Some(Check::holds(format!("the code has `{name}`"), hit.place()));
    }
    let (repository, (prefix, _)) = (inquiry.repository, name.split_once('_')?);
    let family = prefix.to_ascii_lowercase();
    let is_named = |kind| repository.manifests.all(kind).any(|(_, it)| names::parts(&it.name).contains(&family));
    let is_own_name = is_named(Kind::Package) && !OTHERS.has(&family);
    let is_others = OTHERS.has(&family) || (is_named(Kind::Dependency) && !PASSED_ON.has(&family) && !is_own_name);
    if is_others || !inquiry.lacks(name, Case::Any) || is_put_together(inquiry, name) {
        return None;
    }
    let variables = || repository.definitions().filter(|(_, defined)| names::is_in_capitals(defined));
    let relatives = || variables().filter(|(_, it)| it.strip_prefix(prefix).is_some_and(|rest| rest.starts_with('_')));
    let likely = names::nearest(name, variables().map(|(file, defined)| (defined, file)));
    let is_own = is_own_name || (relatives().next().is_some() && (likely.is_some() || !inquiry.is_documented(name)));
    if !is_own && (!is_listed || inquiry.is_documented(name)) {
        return None;
    }
    let likely = likely.map(|(defined, file)| (defined, inquiry.place_in(file, defined)));
    Some(Check::fails_for(format!("nothing in the code or settings names `{name}`"), likely))
}

/// Settings libraries make `APP_DB_HOST` from the prefix "APP" and the fields `db` and `host`.
fn is_put_together(inquiry: &Inquiry<'_>, name: &str) -> bool {
    let is_quoted = |prefix: &str| {
        let forms = [
            format!("\"{prefix}_\""),
            format!("'{prefix}_'"),
            format!("{prefix}_{{"),
            format!("{prefix}_$"),
            format!("{prefix}_%"),
        ];
        let as_arguments =
            [format!("prefix(\"{prefix}\""), format!("prefix = \"{prefix}\""), format!("process(\"{prefix}\"")];
        forms.iter().any(|form| !inquiry.lacks(form, Case::Exact))
            || as_arguments.iter().any(|form| !inquiry.lacks(form, Case::Any))
    };
    let has_library = ["SetEnvPrefix", "AutomaticEnv", "with_prefix", "auto_envvar_prefix", "env_nested_delimiter"];
    name.contains("__")
        || name.match_indices('_').any(|(at, _)| is_quoted(&name[..at]))
        || has_library.iter().any(|call| !inquiry.lacks(call, Case::Exact))
        || !inquiry.lacks(&name.replace('_', "."), Case::Any)
}
