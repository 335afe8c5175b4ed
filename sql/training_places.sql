-- Every gap in the training documents, even one whose sentence is now another document's context.
SELECT document_id || '-' || position AS context_id
FROM sentences SEMI JOIN (FROM contexts WHERE split = 'train') USING (document_id)
