-- Edits the open spec through Neovim's own client, and prints what it saw as JSON.

local seen = {}

local function await(what, condition)
  assert(vim.wait(60000, condition, 10), "no " .. what)
end

local function cursor_to(pattern)
  vim.cmd("normal! gg")
  assert(vim.fn.search(pattern) > 0, pattern)
end

local function edit(what, request)
  local before = vim.b.changedtick
  request()
  await(what, function() return vim.b.changedtick ~= before end)
end

await("finding", function() return #vim.diagnostic.get(0) > 0 end)
local finding = vim.diagnostic.get(0)[1]
seen.underlined = vim.fn.getline(finding.lnum + 1):sub(finding.col + 1, finding.end_col)

await("colour", function() return #(vim.lsp.semantic_tokens.get_at_pos(0, 0, 0) or {}) > 0 end)
seen.colour = vim.lsp.semantic_tokens.get_at_pos(0, 0, 0)[1].type

cursor_to("Opne")
edit("quick fix", function() vim.lsp.buf.code_action({ apply = true }) end)
await("end to the finding", function() return #vim.diagnostic.get(0) == 0 end)

cursor_to("-> \\zsOpen")
vim.lsp.buf.definition()
await("jump", function() return vim.fn.line(".") == 4 end)
edit("rename", function() vim.lsp.buf.rename("Ajar") end)
edit("formatting", vim.lsp.buf.format)

vim.cmd("normal Gobell\27gcc")
seen.lines = vim.api.nvim_buf_get_lines(0, 0, -1, true)
io.stdout:write(vim.json.encode(seen))
