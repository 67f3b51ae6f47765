//! The user's settings for package managers, less their credentials, in a private HOME.
//!
//! Only what says where packages come from is carried over. Whatever else a file holds, such as a
//! shared build folder, would make one machine's grades differ from another's.

use std::path::Path;

use toml_edit::DocumentMut;

use super::Places;
use crate::files::{self, FileError};
use crate::text;

/// Files whose lines stand alone, and the keys to keep in each.
const LINE_FILES: &[(&str, &str)] = &[
    (".npmrc", r"^\s*(@[^:]+:)?registry\s*="),
    (".config/go/env", r"^GO(PRIVATE|NOPROXY|NOSUMDB|SUMDB|INSECURE)="),
    (".tool-versions", ""),
];
const MAVEN_CACHE_ID: &str = "arena-host-cache";

pub fn carry_over(places: &Places, private_home: &Path) -> Result<(), FileError> {
    let write = |name: &str, text: Option<String>| {
        let text = text.filter(|text| !text.is_empty());
        text.map_or(Ok(()), |text| files::write(&private_home.join(name), text))
    };
    for (name, keys) in LINE_FILES {
        write(name, read(&places.home.join(name)).map(|text| lines_with(keys, &text)))?;
    }
    let cargo = ["config.toml", "config"].iter().find_map(|name| read(&places.cargo.join(name)));
    write(".cargo/config.toml", cargo.as_deref().and_then(cargo_sources))?;
    let maven = read(&places.home.join(".m2/settings.xml"));
    let cache = Some(places.maven.as_path()).filter(|cache| cache.is_dir());
    let has_maven = maven.is_some() || cache.is_some();
    write(".m2/settings.xml", has_maven.then(|| maven_sources(&maven.unwrap_or_default(), cache)))
}

pub fn read(path: &Path) -> Option<String> {
    files::read(path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// The text of each such element of an XML file, tags included.
pub fn elements(name: &str, xml: &str) -> Vec<String> {
    let xml = text::pattern(r"(?s)<!--.*?-->").replace_all(xml, "");
    let element = text::pattern(&format!(r"(?s)<{name}>.*?</{name}>"));
    element.find_iter(&xml).map(|found| found.as_str().to_owned()).collect()
}

/// As in `https://user:secret@host`. An SSH user alone is no secret.
fn has_password(text: &str) -> bool {
    text::pattern(r"https?://[^/\s@]+@").is_match(text)
}

fn lines_with(keys: &str, text: &str) -> String {
    let keys = text::pattern(keys);
    text.split_inclusive('\n').filter(|line| keys.is_match(line) && !has_password(line)).collect()
}

fn cargo_sources(config: &str) -> Option<String> {
    let mut config: DocumentMut = config.parse().ok()?;
    config.retain(|key, _| ["source", "registries"].contains(&key));
    let registries = config.get_mut("registries").and_then(|item| item.as_table_like_mut());
    for (_, registry) in registries.into_iter().flat_map(|registries| registries.iter_mut()) {
        let registry = registry.as_table_like_mut()?;
        let index = registry.remove("index");
        registry.clear();
        index.map(|index| registry.insert("index", index));
    }
    // A comment may hold an old token.
    let text = lines_with(r"^\s*[^#\s]", &config.to_string());
    Some(text::pattern(r#"(?m)\s#[^"'\n]*$"#).replace_all(&text, "").into_owned())
}

/// Maven copies from the user's own repository what a build needs, and nothing else.
fn maven_sources(settings: &str, cache: Option<&Path>) -> String {
    let public = |name: &str| -> String {
        elements(name, settings).into_iter().filter(|element| !has_password(element)).collect()
    };
    let cache = cache.and_then(|cache| url::Url::from_directory_path(cache).ok());
    let sources = |name: &str| {
        let own = cache.iter().map(|url| {
            format!(
                "<{name}><id>{MAVEN_CACHE_ID}</id><url>{}</url>\
                 <releases><checksumPolicy>ignore</checksumPolicy></releases></{name}>",
                url.as_str().replace('&', "&amp;")
            )
        });
        own.chain([public(name)]).collect::<String>()
    };
    format!(
        "<settings>\n<mirrors>{}</mirrors>\n<profiles><profile><id>arena</id>\n\
         <repositories>{}</repositories>\n<pluginRepositories>{}</pluginRepositories>\n\
         </profile></profiles>\n<activeProfiles><activeProfile>arena</activeProfile></activeProfiles>\n\
         </settings>\n",
        public("mirror").replace("</mirrorOf>", &format!(",!{MAVEN_CACHE_ID}</mirrorOf>")),
        sources("repository"),
        sources("pluginRepository"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cargo_keeps_its_sources_and_loses_its_tokens_and_build_settings() {
        let kept = cargo_sources(
            "[build]\ntarget-dir = '/shared'\n[registry]\ntoken = 'secret'\n# token = 'secret'\n\
             [registries.work]\nindex = 'sparse+https://crates.test/' # secret\ntoken = 'secret'\n\
             [source.crates-io]\nreplace-with = 'work'\n",
        );
        assert_eq!(
            kept.unwrap(),
            "[registries.work]\nindex = 'sparse+https://crates.test/'\n[source.crates-io]\nreplace-with = 'work'\n"
        );
    }

    #[test]
    fn npm_keeps_its_registries_unless_they_hold_a_password() {
        let npmrc = "registry=https://npm.test/\n//npm.test/:_authToken=secret\n\
                     @a:registry=https://a.test/\n@b:registry=https://me:secret@b.test/\n";
        assert_eq!(
            lines_with(LINE_FILES[0].1, npmrc),
            "registry=https://npm.test/\n@a:registry=https://a.test/\n"
        );
    }

    #[test]
    fn maven_keeps_its_mirrors_which_do_not_stand_in_for_the_cache() {
        let settings = "<settings><servers><server><password>secret</password></server></servers>\
            <!-- <mirror><id>secret</id></mirror> -->\
            <mirrors><mirror><id>work</id><mirrorOf>*</mirrorOf></mirror></mirrors></settings>";
        let kept = maven_sources(settings, Some(Path::new("/home/a b/.m2/repository")));
        assert!(kept.contains("<id>work</id><mirrorOf>*,!arena-host-cache</mirrorOf>"), "{kept}");
        assert!(kept.contains("<url>file:///home/a%20b/.m2/repository/</url>"), "{kept}");
        assert!(!kept.contains("secret"), "{kept}");
    }
}
