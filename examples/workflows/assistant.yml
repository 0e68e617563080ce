# yaml-language-server: $schema=../../schemas/workflow.json
name: assistant
description: Mention @Threadrun in any thread to ask about the team's notices.
tags: [example]
audience: channel

# A mention or a direct message that names no workflow starts this one, in its own thread.
triggers:
  - mention: {}

tasks:
  help:
    title: Help the team
    agent:
      interactive: true
      prompt: >-
        Help the team with its maintenance notices, which are files. style.md says how they are written.
        For a new notice, propose the announce workflow.
      tools: [files.list_directory, files.read_text_file, files.write_file]
      approval: # reads are free, and each write waits for an approver
        approvers: { groups: [approvers] }
        expires: 4h
      workflows: [announce] # it can only propose these
