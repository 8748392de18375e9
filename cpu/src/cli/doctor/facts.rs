//! What the system shows of its NVIDIA cards and their driver.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use ironwarp::driver;

pub struct Facts {
    /// Whether there is a Linux `/proc`, without which the facts from files say nothing.
    pub linux: bool,
    /// The kernel driver that each NVIDIA card on the PCI bus is bound to, or `None` if the bus cannot be listed.
    pub cards: Option<Vec<Option<String>>>,
    pub nouveau_loaded: bool,
    pub module_version: Option<String>,
    /// The device files that are needed and are not there.
    pub missing_nodes: Vec<&'static str>,
    /// Those that are there and cannot be opened.
    pub forbidden_nodes: Vec<String>,
    pub container: bool,
    pub wsl: bool,
    pub library: ironwarp::Result<PathBuf>,
    /// From the name of the library's file.
    pub library_version: Option<String>,
    pub visible_devices: Option<String>,
}

fn names(folder: &Path) -> Option<Vec<String>> {
    Some(fs::read_dir(folder).ok()?.flatten().map(|entry| entry.file_name().to_string_lossy().into()).collect())
}

fn is_version(word: &&str) -> bool {
    word.contains('.') && word.split('.').all(|part| part.parse::<u32>().is_ok())
}

impl Facts {
    pub fn gather(root: &Path) -> Self {
        let read = |path: &str| fs::read_to_string(root.join(path)).unwrap_or_default();
        let is_nvidia_card = |slot: &String| {
            let field = |name| read(&format!("sys/bus/pci/devices/{slot}/{name}"));
            field("vendor").trim() == "0x10de" && field("class").starts_with("0x03")
        };
        let bound_driver = |slot: String| {
            let link = fs::read_link(root.join("sys/bus/pci/devices").join(slot).join("driver")).ok()?;
            Some(link.file_name()?.to_string_lossy().into())
        };
        let slots = names(&root.join("sys/bus/pci/devices")).filter(|slots| !slots.is_empty());

        let is_card_node =
            |name: &String| name.strip_prefix("nvidia").is_some_and(|index| index.parse::<u32>().is_ok());
        let mut nodes = names(&root.join("dev")).unwrap_or_default();
        nodes.retain(|name| is_card_node(name) || name == "nvidiactl" || name == "nvidia-uvm");
        nodes.sort();
        let has = |wanted: &str| nodes.iter().any(|name| name == wanted || (wanted == "nvidia0" && is_card_node(name)));
        let is_forbidden = |name: &&String| {
            let opened = File::options().read(true).write(true).open(root.join("dev").join(name));
            opened.is_err_and(|error| matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::IsADirectory))
        };

        let library = driver::library_path();
        let real_name =
            library.as_ref().ok().and_then(|path| Some(fs::canonicalize(path).ok()?.file_name()?.to_str()?.to_owned()));
        Self {
            linux: root.join("proc").is_dir(),
            cards: slots.map(|slots| slots.into_iter().filter(is_nvidia_card).map(bound_driver).collect()),
            nouveau_loaded: read("proc/modules").lines().any(|line| line.starts_with("nouveau ")),
            module_version: read("proc/driver/nvidia/version").split_whitespace().find(is_version).map(Into::into),
            missing_nodes: ["nvidiactl", "nvidia0", "nvidia-uvm"].into_iter().filter(|name| !has(name)).collect(),
            forbidden_nodes: nodes.iter().filter(is_forbidden).cloned().collect(),
            container: [".dockerenv", "run/.containerenv", "var/run/secrets/kubernetes.io"]
                .iter()
                .any(|mark| root.join(mark).exists()),
            wsl: root.join("dev/dxg").exists() || read("proc/version").to_lowercase().contains("microsoft"),
            library_version: real_name
                .and_then(|name| name.strip_prefix("libcuda.so.").filter(is_version).map(Into::into)),
            library,
            visible_devices: std::env::var_os("CUDA_VISIBLE_DEVICES").map(|value| value.to_string_lossy().into()),
        }
    }
}
