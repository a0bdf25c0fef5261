# Several states, with every kind of node.
starting_node: triage
done_string: finished
initial_state:
  log: []
  tickets: 0
  motto: Be kind.
machine:
  triage:
    workflow_config:
      user_input:
        request: { type: ShortText }
      workflow:
        - name: team
          type: generation
          config:
            llm_model: acme/tiny
            max_tokens: 5
            temperature: 0
            stop_sequences: ["."]
            strip_whitespace: true
          inputs: { input_prompt: question.output }
        - name: question
          type: jinja
          config:
            output_template: { jinja_template_str: "Which team handles {{ text }}?" }
            data_transformations:
              text: { jinja_template_str: "'{{ value | trim }}'" }
          inputs: { text: request }
        - name: entry
          type: create_messages
          config:
            message_configs: [{ role: user, content: text }]
          inputs: { text: request }
        - name: longer
          type: insert_messages
          config: { index: -1 }
          inputs: { messages: log, new_messages: entry.output }
        - name: counted
          type: processor
          config:
            return_key: next
            function_specs:
              next: { path: add, kwargs: { a: count, b: 1 } }
          inputs: { count: tickets }
    write_to_state: { log: longer, tickets: counted }
    next_node:
      default: advise
      cases:
        - condition: { condition_input_var: request, operator: equals, reference_var: bye }
          value: finished
        - condition:
            logical_operator: ANY
            conditions:
              - { condition_input_var: team.output, operator: is_in, reference_var: [IT, no] }
              - conditions:
                  - { condition_input_var: tickets, operator: greater_than, reference_var: 2 }
                  - logical_operator: NOT
                    conditions:
                      - { condition_input_var: request, operator: contains, reference_var: thanks }
          value: ticket

  advise:
    workflow_config:
      final_output_nodes: [advice]
      workflow:
        - name: rules
          type: create_messages
          config:
            message_configs: [{ role: system, content: rule }]
          inputs: { rule: motto }
        - name: prompt
          type: insert_messages
          config: { index: 0 }
          inputs: { messages: log, new_messages: rules.output }
        - name: advice
          type: tool_generation
          config: { model: acme/large, tools: [{ name: internal.WikipediaSearch }] }
          inputs: { messages: prompt.output }
    next_node: { default: triage }

  ticket:
    workflow_config:
      user_input:
        room: { type: integer }
        urgency:
          type: string
          default: low
          value_constraint: { potential_values: [low, high] }
      final_output_nodes: [receipt]
      workflow:
        - name: latest
          type: get_message
          config: { index: -1 }
          inputs: { messages: log }
        - name: receipt
          type: jinja
          config:
            output_template:
              jinja_template_str: "#{{ n }} {{ at.urgency }}, room {{ at.room }}: {{ m }} ({{ m.role }})"
          inputs: { n: tickets, m: latest.output, at: { room: room, urgency: urgency } }
    next_node: { default: triage }
