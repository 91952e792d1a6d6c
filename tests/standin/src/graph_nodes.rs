//! Reading, copying and changing a graph's nodes. A graph that was changed runs them one after another.

use crate::capture::{Graph, Node};
use crate::log::Launch;
use crate::runtime::{Outcome, Runtime, demand, stale};
use crate::streams::{Effect, Packet, Work};
use hip_sys::*;
use std::ffi::c_void;

/// `hipKernelNodeParams`.
#[repr(C)]
pub struct KernelParams {
    block: [u32; 3],
    extra: *mut *mut c_void,
    function: usize,
    grid: [u32; 3],
    separate: *mut *mut c_void,
    shared_bytes: u32,
}

impl Graph {
    fn rebuild(&mut self) {
        self.whole = Work::default();
        for node in &self.nodes {
            self.whole.include(&node.work, self.whole.duration_ns);
            self.whole.duration_ns += node.work.duration_ns;
        }
    }
}

impl Runtime {
    pub fn graph(&mut self, handle: usize) -> Outcome<&mut Graph> {
        self.graphs.get_mut(&handle).ok_or_else(|| stale("graph"))
    }

    /// Its graph's handle, and itself.
    pub fn node(&self, handle: usize) -> Outcome<(usize, &Node)> {
        let mut all = self.graphs.iter().flat_map(|(&graph, found)| found.nodes.iter().map(move |node| (graph, node)));
        all.find(|(_, node)| node.handle == handle).ok_or_else(|| stale("node"))
    }

    pub fn clone_graph(&mut self, graph: usize) -> Outcome<usize> {
        let (mut copy, handle) = (self.graph(graph)?.clone(), self.new_handle());
        for node in &mut copy.nodes {
            let old = std::mem::replace(&mut node.handle, self.new_handle());
            copy.edges.iter_mut().flatten().filter(|end| **end == old).for_each(|end| *end = node.handle);
        }
        self.graphs.insert(handle, copy);
        Ok(handle)
    }

    pub fn find_in_clone(&mut self, node: usize, copy: usize) -> Outcome<usize> {
        let id = self.node(node)?.1.id;
        self.graph(copy)?.nodes.iter().find(|node| node.id == id).map(|node| node.handle).ok_or_else(|| stale("node"))
    }

    pub fn destroy_node(&mut self, node: usize) -> Outcome {
        let graph = self.graph(self.node(node)?.0)?;
        demand!(
            !graph.edges.as_flattened().contains(&node),
            hipErrorInvalidValue,
            "HIP 6 loses track of a destroyed node's edges"
        );
        graph.nodes.retain(|kept| kept.handle != node);
        graph.rebuild();
        Ok(())
    }

    /// Its list of arguments is never freed.
    pub fn kernel_params(&self, node: usize) -> Outcome<KernelParams> {
        let Some(Effect::Launch(function, launch)) = self.node(node)?.1.work.effects.first() else {
            return Err(stale("kernel node"));
        };
        let (arguments, size) = (launch.arguments.clone().leak(), Box::leak(Box::new(launch.arguments.len())));
        let extra = Box::leak(Box::new([1, arguments.as_ptr() as usize, 2, std::ptr::from_ref(size) as usize, 3]));
        Ok(KernelParams {
            block: launch.block,
            extra: extra.as_mut_ptr().cast(),
            function: *function,
            grid: [0, 1, 2].map(|axis| launch.global[axis] as u32 / launch.block[axis]),
            separate: std::ptr::null_mut(),
            shared_bytes: launch.shared_bytes as u32,
        })
    }

    /// In the node's own graph, or in an executable one that was made of that.
    pub unsafe fn set_kernel_params(
        &mut self,
        executable: Option<usize>,
        node: usize,
        params: &KernelParams,
    ) -> Outcome {
        let arguments = unsafe { self.arguments(params.function, params.separate, params.extra) }?;
        let launch = Launch { arguments, ..Launch::of_blocks(params.grid, params.block, params.shared_bytes as usize) };
        let (stream, (own, &Node { id, .. })) = (self.use_stream(0)?, self.node(node)?);
        let Packet::Work(work) = self.packet(params.function, stream, launch)? else { return Err(stale("function")) };
        let graph = match executable {
            Some(handle) => self.executables.get_mut(&handle).ok_or_else(|| stale("graph"))?,
            None => self.graph(own)?,
        };
        graph.nodes.iter_mut().find(|node| node.id == id).ok_or_else(|| stale("node"))?.work = work;
        graph.rebuild();
        Ok(())
    }
}
