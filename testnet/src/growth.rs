//! Adding nodes to a running testnet, and retiring them.

use anyhow::{Context, Result, ensure};
use credence_client::{Client, Folder, Target};
use credence_protocol::{Change, Name, Role, limits};

use crate::founding::Joiner;
use crate::{NodePlan, Ports, Testnet};

impl Testnet {
    /// Has the hive admit a new node, starts it, and returns its index once it is ready.
    pub async fn add(&mut self, plan: &NodePlan) -> Result<usize> {
        let index = self.nodes().len();
        ensure!(index < limits::NODES, "a testnet can have {} nodes in its lifetime", limits::NODES);
        let ports = Ports::extended(self.api(0)?.port().context("node 0 has no port")?, index)?;
        let Joiner { home, node, member, validator } = Joiner::make(self.folder.path(), index, plan, &ports)?;
        let admin = self.admin()?;
        let change = Change::AddNode { member: member.clone(), validator: Some(validator) };
        if let Err(error) = enact(&admin, change).await {
            // Otherwise the hive may yet admit a key that exists nowhere else.
            if error.downcast_ref::<credence_client::Error>().is_none_or(|error| !error.is_passing()) {
                fs_err::remove_dir_all(home.folder())?;
            }
            return Err(error);
        }
        self.manifest.nodes.push(node);
        self.list_nodes()?;
        home.pin(&admin.network_when(|network| network.latest().members.contains(&member)).await?)?;
        self.start(index).await.map(|()| index)
    }

    /// Has the hive retire a node, and stops it. It keeps its index and its folder.
    pub async fn retire(&mut self, index: usize) -> Result<()> {
        let (name, admin) = (self.member(index)?.name.clone(), self.admin()?);
        admin.check_retirement(&name).await?;
        enact(&admin, Change::RetireNode { name: name.clone() }).await?;
        self.manifest.nodes[index].retired = true;
        self.list_nodes()?;
        // The others may need its signature to end the epoch.
        self.admin()?.network_when(|network| network.latest().by_name(&name).is_none()).await?;
        self.stop(&[index]).await
    }

    pub fn admin(&self) -> Result<Client> {
        Ok(self.folder.client(Some(&self.folder.actor_for(Role::Admin)))?)
    }

    /// Tells clients which nodes to ask. Their `network.json` stays the genesis.
    fn list_nodes(&mut self) -> Result<()> {
        let nodes = self.all().into_iter().map(|index| self.api(index)).collect::<Result<_>>()?;
        let target = Target { nodes, ..self.folder.target().clone() };
        self.folder = Folder::create(self.folder.path(), target, self.folder.default_actor().clone())?;
        self.save()
    }
}

/// A name joins once and retires once, so one wish serves every change.
async fn enact(admin: &Client, change: Change) -> Result<()> {
    let missing = admin.approve(Name::new("testnet")?, change).await?.missing;
    ensure!(missing == 0, "this testnet's policy asks for more than one admin: use `credence member`");
    Ok(())
}
